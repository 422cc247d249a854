"""The page of `pie ids`."""

from os import PathLike
from pathlib import Path

import pandas as pd

from pie_dist.analysis.edge_test import LEVEL
from pie_dist.analysis.network import Network, Networks
from pie_dist.layouts.selection import describe_group
from pie_dist.report import network_figures, network_summary
from pie_dist.report.folder import MAX_DETAILED_GROUPS, Blocks, Output
from pie_dist.report.page import Section

_FILE_PATTERNS = ("figures/network*", "figures/ties*", "figures/equilibrium*", "figures/what-if*")
OUTPUT = Output("ids", ("edges", "ties", "players", "equilibria", "what_ifs", "baselines"), _FILE_PATTERNS)

_TERMS = (
    "Rate and profile. Each player invests in protection, such as vaccination or border checks, at a rate "
    "between 0 (never) and 1 (always). A profile is all the players' rates at one time or place.",
    "The game. In an interdependent security game, a player who does not invest may pass a risk on to others, "
    "which changes what they gain from investing. These gains are revealed: the players act as if they had "
    "them, whatever their real costs are.",
    "Edge. An arrow from a source of risk to its target, whose parent the source then is. It is reported only "
    "if both the source's rate and the target's own fit the game in a way that time, the others' general level "
    "and a plain tie do not explain. That the link is a transfer of risk is the model's assumption: something "
    "else that a few players share can also make one, and a player whose rate follows a true parent's can be "
    "taken for it.",
    "Tie. Two rates that move together, or against each other, beyond their slow paths in time. Either player "
    "may move the other, or something else may move both. The general level is the average of the other "
    "players' rates, and two rates that merely follow it are not called a tie.",
    "p-value. How easily chance alone would give such a finding, after allowing for the many that were tried. "
    f"Only those below {LEVEL:g} are listed, so that on average at most {LEVEL:.0%} of a list is due to chance. "
    "Finding nothing does not show that there is nothing: an edge takes hundreds of profiles to find.",
    "Baseline. A description of the rates with no game in it. The game earns trust if it predicts held-out "
    "profiles, those that it was not fitted to, better than the baselines do.",
)
_EDGES = (
    "The transfer is the chance that a source who does not invest passes its risk on. For a target with one "
    "parent the data cannot show it, and it is left blank. The effect is how much dearer investing becomes for "
    "the target, relative to not investing, if the source goes from always investing to never. Its unit is the "
    "loss that a player will put up with, so compare effects only with each other."
)
_TIES = (
    "The correlation compares the ranks of the two rates, once their slow paths in time are removed. It runs "
    "from −1 (one always falls as the other rises) to 1 (they always rise together). Players whom a chain of "
    "edges links are not listed, since the game already makes them move together."
)
_BASELINES = (
    "The game was learned again from three quarters of the profiles, and asked to predict the rest, for the "
    "players that its edges link. So were two baselines: one gives each player its own usual rate and spread, and "
    "the other adds a correlation for each pair. The advantage is the game's log-likelihood less the baseline's, "
    "for an average profile: at 0 they predict equally well, and at 0.7 the game finds what happened twice as "
    "likely. Low and high bound its 95% interval."
)
_EQUILIBRIA = (
    "In an equilibrium no player could gain by changing its rate. In a near-equilibrium none could gain more "
    "than a tolerance, ε, and the game takes most profiles to be of that kind. A search starts from the mean "
    "rates and shrinks ε, to show where exact players might settle. The game may have other equilibria."
)
_WHAT_IF = (
    "A what-if holds some rates fixed. Before and after are each player's average rate over all the "
    "near-equilibria, which is what the game expects to see. They are found by random sampling, and low and "
    "high bound the 95% Monte Carlo interval of the change. It covers the noise of that sampling only, and not "
    "doubt about the game itself. A player has moved if its interval leaves out 0. A fixed player's parents can "
    "move too, since their rates no longer have to suit its choice. The last column is one exact equilibrium, of "
    "perhaps several."
)


def write_networks(result: Networks, folder: str | PathLike[str], title: str = "Transfers of risk") -> Path:
    """Write every output file of `pie ids`, and return the page's path."""
    first = result.networks[0]
    sections = _by_group(result) if first.group.by else _details(first, "")
    tables = {name: getattr(result, name) for name in ("fits", *OUTPUT.tables)}
    groups = [{"by": each.group.by, "notes": each.group.notes} for each in result.networks]
    sections.append(Section("What the terms mean", _TERMS))
    summary = {"verdict": network_summary.verdict(result), **tables, "groups": groups}
    return OUTPUT.write(result, Path(folder), title, sections, summary, {})


def _by_group(result: Networks) -> list[Section]:
    ranked = sorted(result.networks, key=lambda each: (each.edges.empty, each.ties.empty))
    detailed = ranked[:MAX_DETAILED_GROUPS]
    table = pd.concat([each.fits[["players", "profiles", "edges", "ties"]] for each in result.networks])
    table.insert(0, "group", [describe_group(each.group.by) for each in result.networks])
    overview: Blocks = [table.assign(finding=list(map(network_summary.about_group, result.networks)))]
    if len(detailed) < len(result.networks):
        overview.append(f"{len(detailed)} groups follow, those with findings first. The files hold them all.")
    sections = [Section("All groups", overview)]
    for number, each in enumerate(detailed, 1):
        blocks = [block for section in _details(each, f"-{number}") for block in section.blocks]
        sections.append(Section(describe_group(each.group.by), [network_summary.headline(each), *blocks]))
    return sections


def _details(network: Network, suffix: str) -> list[Section]:
    used = network.players[["player", "mean_rate", "profiles", "profiles_used"]]
    return [
        Section("Each player", [*network_summary.about_players(network), network.fits["verdict"][0]]),
        Section("The network", _edges(network, suffix)),
        Section("Ties", _ties(network, suffix)),
        Section("Against the baselines", _baselines(network)),
        Section("What if", _what_ifs(network, suffix)),
        Section("Equilibria", _equilibria(network, suffix)),
        Section("The data", [*network_summary.about_data(network), _headed(used.round(3))]),
    ]


def _edges(network: Network, suffix: str) -> Blocks:
    edges = network.edges
    if edges.empty:
        return []
    table = edges.assign(
        transfer=edges["transfer"].where(edges["identified"]).round(2), effect=edges["effect"].round(1)
    )
    chart = network_figures.network(f"network{suffix}", edges, network.players)
    return [chart, _EDGES, _headed(table[["source", "target", "transfer", "effect", "p_value"]])]


def _ties(network: Network, suffix: str) -> Blocks:
    if network.ties.empty:
        return []
    rates = pd.DataFrame(network.rates, columns=network.players["player"])
    table = network.ties.drop(columns=["first", "second", "direction"]).round({"correlation": 2})
    table.insert(0, "tie", [network_summary.about_tie(tie) for _, tie in network.ties.iterrows()])
    return [network_figures.ties(f"ties{suffix}", network.ties, rates), _TIES, _headed(table)]


def _baselines(network: Network) -> Blocks:
    fit, table = network.fits.iloc[0], network.baselines
    if network.game is None:
        return []
    if table.empty:
        return [network_summary.standing(network)]
    shares = (
        f"{fit['pi_hat']:.0%} of the held-out profiles are near-equilibria of the game, in which no player "
        f"could gain much by changing its rate. Of profiles drawn at random, {_share_text(fit['pi'])} would be."
    )
    table = table.assign(baseline=table["baseline"].map(network_summary.BASELINES)).round(2)
    return [network_summary.standing(network), _BASELINES, table, shares]


def _equilibria(network: Network, suffix: str) -> Blocks:
    if network.game is None:
        return []
    steps = [rows for _, rows in network.equilibria.groupby("epsilon", sort=False)]
    last, players, text = steps[-1].iloc[0], network.players, _EQUILIBRIA
    if not last["reached"]:
        text += f" The search stopped short, where a player could still gain {last['regret']:.2g}."
    if (players["parents"] == 0).any():
        text += " A player without parents has one best rate whatever the others do, and so tends to 0 or 1."
    rates = {"mean rate": players["mean_rate"].to_numpy(), "equilibrium": steps[-1]["rate"].to_numpy()}
    table = {"player": players["player"], "mean rate": players["mean_rate"]}
    table |= {f"ε = {rows['epsilon'].iloc[0]:.2g}": rows["rate"].reset_index(drop=True) for rows in steps}
    caption = "Each player's mean rate, and its rate in the equilibrium of the smallest ε."
    chart = network_figures.moves(f"equilibrium{suffix}", caption, list(players["player"]), rates)
    return [text, chart, pd.DataFrame(table).round(3)]


def _what_ifs(network: Network, suffix: str) -> Blocks:
    blocks: Blocks = [_WHAT_IF] if network.game and len(network.what_ifs) else []
    for number, (label, rows) in enumerate(network.what_ifs.groupby("what_if", sort=False), 1):
        blocks.append(network_summary.about_what_if(network, str(label), rows))
        if network.game is not None:
            table = rows[rows["fixed"] | rows["moved"]].rename(
                columns={"change_low": "low", "change_high": "high"}
            )
            shown = ["player", "before", "after", "change", "low", "high", "equilibrium"]
            blocks += [
                network_figures.what_if(f"what-if{suffix}-{number}", str(label), rows),
                table[shown].round(3),
            ]
    return blocks


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    """With headers and p-values as a reader wants them."""
    if "p_value" in table:
        table = table.assign(p_value=["< 0.0001" if p < 1e-4 else f"{p:.2g}" for p in table["p_value"]])
    return table.rename(columns=lambda name: name.replace("p_value", "p-value").replace("_", " "))


def _share_text(share: float) -> str:
    return "under 0.01%" if share < 1e-4 else f"{100 * share:.3g}%"
