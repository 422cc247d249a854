"""`pie simulate`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pie_dist.errors import InputError

Value = str | None


def _setting(text: str) -> Any:
    """Its type and default are the family's."""
    return typer.Option(metavar="VALUE", help=text)


def simulate(
    context: typer.Context,
    family: Annotated[str, typer.Argument(help="linear, matrix, routing, ids, or your own as module:Class.")],
    out: Annotated[Path, typer.Option(help="The CSV file for the data. The truth is written beside it.")],
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")] = 0,
    players: Annotated[Value, _setting("How many players.")] = None,
    actions: Annotated[Value, _setting("How many actions each has. Not for ids.")] = None,
    length: Annotated[Value, _setting("Steps or profiles. Not for matrix.")] = None,
    episodes: Annotated[Value, _setting("matrix: how many episodes.")] = None,
    episode_length: Annotated[Value, _setting("matrix, ids: steps in an episode.")] = None,
    noise: Annotated[Value, _setting("The share of play that is random. Not for routing.")] = None,
    true_alpha: Annotated[Value, _setting("matrix: the discount of the past.")] = None,
    true_epsilon: Annotated[Value, _setting("matrix, ids: the players' tolerance.")] = None,
    response: Annotated[Value, _setting("matrix: best or quantal.")] = None,
    precision: Annotated[Value, _setting("matrix: how sharply quantal players choose.")] = None,
    state: Annotated[Value, _setting("matrix: beliefs or history.")] = None,
    parents: Annotated[Value, _setting("ids: how many pass risk to each player.")] = None,
    redraw: Annotated[Value, _setting("ids: the chance that a step takes a new profile.")] = None,
    others: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of your own family.")
    ] = None,
) -> None:
    """Write a synthetic game's data and its true payoffs as files."""
    import numpy as np

    from pie_dist.layouts.simulated import write_game
    from pie_dist.registry import FAMILIES, load
    from pie_dist.settings import REQUIRED, check_settings, defaults_of

    sys.path.append(str(Path.cwd()))
    cls = load(family, FAMILIES, "FAMILY")
    own = ("family", "out", "seed", "others")
    values = {name: value for name, value in context.params.items() if name not in own and value is not None}
    for name, _, value in (setting.partition("=") for setting in others or ()):
        values[name.replace("-", "_")] = value
    for name, default in defaults_of(cls).items():
        if default is REQUIRED and name not in values:
            raise InputError(f"{family}.{name} is missing. Give it as --set {name}=VALUE.")
    game = cls(**check_settings(cls, values, family, strict=False)).generate(np.random.default_rng(seed))
    written = write_game(game, out)
    for kind, path in written.files.items():
        print(f"Wrote the {kind} to {path}")
    print("Next:")
    if "rates" in written.files:
        print(" ", shlex.join(["pie", "ids", str(out), "--out", f"{out.with_suffix('')}-network"]))
    plays, folder = str(written.files["plays"]), f"{out.with_suffix('')}-payoffs"
    print(" ", shlex.join(["pie", "infer", plays, *written.layout, "--out", folder]))
