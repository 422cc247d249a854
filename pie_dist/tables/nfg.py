"""Gambit's .nfg format, in the payoff version, which OpenSpiel reads too."""

from collections.abc import Sequence

from pie_dist.arrays import Floats


def nfg_text(title: str, players: Sequence[str], payoffs: Floats) -> str:
    """`payoffs` is (players, actions of player 0, …). The first player's action varies fastest."""
    names, counts = " ".join(map(_quoted, players)), " ".join(map(str, payoffs.shape[1:]))
    numbers = " ".join(f"{payoff:z.9f}" for payoff in payoffs.ravel(order="F"))
    return f"NFG 1 R {_quoted(title)}\n{{ {names} }} {{ {counts} }}\n\n{numbers}\n"


def _quoted(text: str) -> str:
    # Gambit lets a backslash escape a quote, but OpenSpiel does not, so neither is written.
    return '"' + text.replace('"', "'").replace("\\", "/") + '"'
