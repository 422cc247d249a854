"""The page of `pie ids`, and what the command prints."""

from os import PathLike
from pathlib import Path

import pandas as pd

from pie_dist.analysis.edge_test import LEVEL
from pie_dist.analysis.groups import common_notes
from pie_dist.analysis.network import Network, Networks
from pie_dist.layouts.selection import describe_group
from pie_dist.report import network_figures
from pie_dist.report.folder import MAX_DETAILED_GROUPS, Blocks, Output
from pie_dist.report.page import Section

_FILE_PATTERNS = ("figures/network*", "figures/equilibrium*", "figures/what-if*")
OUTPUT = Output("ids", ("edges", "players", "equilibria", "what_ifs"), _FILE_PATTERNS)
_DATA_COLUMNS = ["mean_rate", "profiles", "profiles_used"]
_VISIBLE_CHANGE = 0.02  # Smaller changes are within the noise of sampling.

_HOW_TO_READ = (
    "Each player invests in protection at some rate, and one who abstains passes a risk to another with "
    "probability q, the transfer. Δ is a player's cost of investing less that of abstaining, and rises or "
    "falls with the risk that reaches it. A profile is an ε-equilibrium when no player could save more "
    "than ε.",
    "An edge is reported only if it beats a null in which the source's rate follows time and the other "
    "players' general level, and is otherwise its own. The p-values allow for the search among all edges, "
    f"and the threshold is {LEVEL:g}. An edge is a tie between rates that the model reads as a transfer of "
    "risk; something else that a few players share can also make one.",
    "Rates identify only q and the intercept and slope of Δ/ε. For a target with one parent they identify "
    "only the product of slope and q, so its q is set to 0.5 and marked as not identified. An edge's effect, "
    "the change in the target's Δ/ε when the source abstains, is always identified. The example C, L, p and "
    "α are one of many sets that are consistent with the fit, and are not estimates.",
)
_WHAT_IF = (
    "Before and after are each player's mean rate over all ε-equilibria, which is what the model expects to "
    "see. The equilibrium is the one that regret minimisation reaches from the mean rates, and may be one of "
    "several."
)


def write_networks(result: Networks, folder: str | PathLike[str], title: str = "Transfers of risk") -> Path:
    """Write every output file of `pie ids`, and return the page's path."""
    first = result.networks[0]
    sections = _by_group(result) if first.group.by else _details(first, "")
    tables = {name: getattr(result, name) for name in ("fits", *OUTPUT.tables)}
    groups = [{"by": each.group.by, "notes": each.group.notes} for each in result.networks]
    sections.append(Section("How to read this", _HOW_TO_READ))
    summary = {"verdict": verdict(result), **tables, "groups": groups}
    return OUTPUT.write(result, Path(folder), title, sections, summary, {})


def verdict(result: Networks) -> str:
    if not result.networks[0].group.by:
        return str(result.networks[0].fits["verdict"][0])
    with_edges = sum(each.game is not None for each in result.networks)
    return f"Edges beat the null in {with_edges:,} of {len(result.networks):,} groups."


def digest(result: Networks) -> str:
    """What the command prints."""
    first = result.networks[0]
    if not first.group.by:
        asked = first.what_ifs.groupby("what_if", sort=False)
        what_ifs = [_what_if_sentence(first, str(label), rows) for label, rows in asked]
        return "\n".join([*_data(first), "", verdict(result), *_scores(first), *what_ifs])
    lines = [f"{describe_group(each.group.by)}: {each.fits['verdict'][0]}" for each in result.networks]
    return "\n".join([*common_notes(result.networks), "", *lines, "", verdict(result)]).lstrip("\n")


def _by_group(result: Networks) -> list[Section]:
    detailed = sorted(result.networks, key=lambda each: each.game is None)[:MAX_DETAILED_GROUPS]
    fits = result.fits.drop(columns=["verdict", "lam", "drawn_profiles"])
    overview: Blocks = [fits.dropna(axis=1, how="all")]
    if len(detailed) < len(result.networks):
        overview.append(f"{len(detailed)} groups follow, those with edges first. The files hold them all.")
    sections = [Section("All groups", overview)]
    for number, each in enumerate(detailed, 1):
        blocks = [block for section in _details(each, f"-{number}") for block in section.blocks]
        sections.append(Section(describe_group(each.group.by), [each.fits["verdict"][0], *blocks]))
    return sections


def _details(network: Network, suffix: str) -> list[Section]:
    players, edges = network.players, network.edges
    what_if = Section("What if", _what_ifs(network, suffix))
    data = Section("The data", [*_data(network), players[["player", *_DATA_COLUMNS]]])
    if network.game is None:
        return [what_if, data]
    chart = network_figures.network(f"network{suffix}", edges, players)
    identified = edges["identified"].map({True: "yes", False: "no"})
    table = edges.assign(p_value=edges["p_value"].map(_p_value_text), identified=identified)
    return [
        Section("The network", [*_scores(network), chart, table]),
        Section("Substitutes and complements", [*_relations(players), players.drop(columns=_DATA_COLUMNS)]),
        Section("Equilibria", _equilibria(network, suffix)),
        what_if,
        data,
    ]


def _data(network: Network) -> list[str]:
    fit, players = network.fits.iloc[0], network.players
    n_profiles = int(fit["profiles"])
    lines = [f"{fit['players']:,} players and {n_profiles:,} {'profile' if n_profiles == 1 else 'profiles'}."]
    if fit["drawn_profiles"]:
        lines.append(
            f"The game is fitted to {fit['drawn_profiles']:,} profiles drawn around the table's means. Its "
            "edges are tested on the means alone."
        )
    if gaps := n_profiles - fit["complete_profiles"]:
        missing, used = 1 - players["profiles"].mean() / n_profiles, players["profiles_used"]
        lines.append(
            f"Profiles with gaps: {gaps:,}, with {missing:.1%} of all rates missing. None is filled in. A "
            "profile serves each player whose own and parents' rates it has, which leaves a player from "
            f"{used.min():,} to {used.max():,} profiles."
        )
    return [*lines, *network.group.notes]


def _scores(network: Network) -> list[str]:
    fit = network.fits.iloc[0]
    if network.game is None:
        return []
    if pd.isna(fit["pi_hat"]):
        return ["Learned again without a quarter of the profiles, no edge beats the null."]
    return [
        f"Learned again without a quarter of the profiles, the game has {fit['pi_hat']:.0%} of that quarter "
        f"as ε-equilibria, against a share π = {fit['pi']:.2g} of all possible profiles."
    ]


def _relations(players: pd.DataFrame) -> list[str]:
    meanings = {
        "complement": "Complements, who gain more from investing the more their parents invest",
        "substitute": "Substitutes, who gain less from investing the more their parents invest",
    }
    named = {relation: players["player"][players["relation"] == relation] for relation in meanings}
    return [f"{meaning}: {', '.join(named[relation]) or 'none'}." for relation, meaning in meanings.items()]


def _equilibria(network: Network, suffix: str) -> Blocks:
    steps = [rows for _, rows in network.equilibria.groupby("epsilon", sort=False)]
    last, players = steps[-1].iloc[0], network.players
    text = (
        f"Regret is minimised from the mean rates while ε shrinks from {steps[0]['epsilon'].iloc[0]:.2g} to "
        f"{last['epsilon']:.2g}. The game may have other equilibria."
    )
    if not last["reached"]:
        text += f" The search stopped short, at a regret of {last['regret']:.2g}."
    if (players["parents"] == 0).any():
        text += (
            " A player without parents has one best response whatever the others do, and so tends to 0 or 1."
        )
    rates = {"mean rate": players["mean_rate"].to_numpy(), "equilibrium": steps[-1]["rate"].to_numpy()}
    table = {"player": players["player"], "mean rate": players["mean_rate"]}
    table |= {f"ε = {rows['epsilon'].iloc[0]:.2g}": rows["rate"].reset_index(drop=True) for rows in steps}
    caption = "Each player's mean rate, and its rate in the equilibrium of the smallest ε."
    chart = network_figures.moves(f"equilibrium{suffix}", caption, list(players["player"]), rates)
    return [text, chart, pd.DataFrame(table).round(3)]


def _what_ifs(network: Network, suffix: str) -> Blocks:
    blocks: Blocks = [_WHAT_IF] if network.game and len(network.what_ifs) else []
    for number, (label, rows) in enumerate(network.what_ifs.groupby("what_if", sort=False), 1):
        blocks.append(_what_if_sentence(network, str(label), rows))
        if network.game is not None:
            rates = {"before": rows["before"].to_numpy(), "after": rows["after"].to_numpy()}
            caption = f"Expected rates before and after fixing {label}."
            chart = network_figures.moves(f"what-if{suffix}-{number}", caption, list(rows["player"]), rates)
            moved = rows[rows["fixed"] | (rows["change"].abs() >= _VISIBLE_CHANGE)]
            blocks += [chart, moved[["player", "before", "after", "change", "equilibrium"]].round(3)]
    return blocks


def _what_if_sentence(network: Network, label: str, rows: pd.DataFrame) -> str:
    if network.game is None:
        return f"Without edges, nothing shows that fixing {label} would move another player."
    moved = rows[~rows["fixed"] & (rows["change"].abs() >= _VISIBLE_CHANGE)]
    if moved.empty:
        return f"Fixing {label} moves no other player by as much as {_VISIBLE_CHANGE}."
    most = moved.iloc[moved["change"].abs().argmax()]
    return (
        f"Fixing {label} moves {len(moved):,} of the other players. {most['player']} moves most, from "
        f"{most['before']:.2f} to {most['after']:.2f}."
    )


def _p_value_text(p_value: float) -> str:
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"
