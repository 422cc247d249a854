"""The findings of `pie ids` in words, for its page and for what the command prints."""

import pandas as pd

from pie_dist.analysis.groups import common_notes
from pie_dist.analysis.network import Network, Networks
from pie_dist.analysis.trends import MIN_PROFILES
from pie_dist.layouts.selection import describe_group
from pie_dist.report.words import counted, listed

_MAX_DESCRIBED = 30
BASELINES = {
    "independent": "players who ignore each other",
    "correlated": "rates that are merely correlated",
}
_RESULTS = {"beats": "beats", "loses": "loses to", "undecided": "cannot be told from"}


def verdict(result: Networks) -> str:
    first = result.networks[0]
    if not first.group.by:
        return headline(first)
    with_edges = sum(len(each.edges) > 0 for each in result.networks)
    with_ties = sum(len(each.ties) > 0 for each in result.networks)
    return (
        f"Of {counted(len(result.networks), 'group')}, players were found to respond to each other in "
        f"{with_edges or 'none'}, and rates to be tied without a known direction in {with_ties or 'none'}. "
        "Each group is tested on its own, so among many a few findings may be chance."
    )


def headline(network: Network) -> str:
    edges, ties = network.edges, network.ties
    if len(edges):
        n_targets, n_players = edges["target"].nunique(), len(network.players)
        who = "All" if n_targets == n_players else f"{n_targets:,} of the"
        through = counted(len(edges), "edge")
        found = f"{who} {n_players:,} players responded to how much others invest, through {through}."
    else:
        found = "No edge was found: nothing shows that one player responds to another."
    if len(ties):
        found += f" {about_tie(ties.iloc[0])}, a tie that does not show who moves whom."
    if len(ties) > 1:
        found += f" That is the closest of {len(ties):,} ties."
    return f"{found} {standing(network)}"


def standing(network: Network) -> str:
    """Whether the game beats the baselines, loses, or cannot be told from them."""
    if network.game is None:
        return "Without edges there is no game to compare with the baselines."
    if pd.isna(network.fits["pi_hat"][0]):
        return (
            "The game cannot be told from the baselines: learned again from three quarters of the profiles, "
            "it has no edge that passes the tests."
        )
    if network.baselines.empty:
        return "The game cannot be told from the baselines, because too few profiles can be held out."
    clauses = (
        f"{_RESULTS[row['result']]} a baseline of {BASELINES[row['baseline']]}"
        for _, row in network.baselines.iterrows()
    )
    return f"In predicting held-out profiles, the game {', and '.join(clauses)}."


def about_players(network: Network) -> list[str]:
    """A line for each player with an edge or a tie, and a line for each kind of the rest."""
    players = network.players.set_index("player")
    lines = [_about(network, name, players["relation"][name]) for name in players.index]
    found = [line for line in lines if line]
    if len(found) > _MAX_DESCRIBED:
        found[_MAX_DESCRIBED:] = [f"{len(found) - _MAX_DESCRIBED:,} more are in edges.csv and ties.csv."]
    rest = players[[not line for line in lines]]
    untested = rest["profiles"] < MIN_PROFILES
    kinds = {
        "no edge and no tie, only a rate that rises and falls with the others' general level": rest[
            "follows_level"
        ],
        "nothing was found, neither an edge nor a tie": ~rest["follows_level"] & ~untested,
        f"nothing can be tested on fewer than {MIN_PROFILES} profiles": untested,
    }
    for finding, chosen in kinds.items():
        if chosen.any():
            who = "Every player" if chosen.sum() == len(players) else listed(rest.index[chosen])
            found.append(f"{who}: {finding}.")
    return found


def about_tie(tie: "pd.Series[str]") -> str:
    return f"{tie['second']} {tie['direction']} as {tie['first']} rises"


def about_what_if(network: Network, label: str, rows: pd.DataFrame) -> str:
    if network.game is None:
        return f"Without edges, nothing shows that fixing {label} would move another player."
    moved = rows[rows["moved"]]
    if moved.empty:
        return f"Fixing {label} moves no other player beyond the noise of sampling."
    most = moved.iloc[moved["change"].abs().argmax()]
    order = moved["change"].abs().sort_values(ascending=False).index
    changes = listed(f"{moved['player'][row]} by {moved['change'][row]:+.3f}" for row in order)
    return (
        f"Fixing {label} moves {len(moved):,} of the other players beyond the noise of sampling: {changes}. "
        f"{most['player']} goes from {most['before']:.3f} to {most['after']:.3f} (95% Monte Carlo interval of "
        f"the change: {most['change_low']:+.3f} to {most['change_high']:+.3f})."
    )


def about_data(network: Network) -> list[str]:
    fit, players = network.fits.iloc[0], network.players
    n_profiles = int(fit["profiles"])
    lines = [
        f"{counted(fit['players'], 'player')} and {counted(n_profiles, 'profile')}. A profile is all the "
        "players' rates at one time or place."
    ]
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


def digest(result: Networks) -> str:
    """What the command prints."""
    first = result.networks[0]
    if first.group.by:
        groups = [f"{describe_group(each.group.by)}: {about_group(each)}" for each in result.networks]
        parts = [[verdict(result)], groups, common_notes(result.networks)]
    else:
        asked = first.what_ifs.groupby("what_if", sort=False)
        what_ifs = [about_what_if(first, str(label), rows) for label, rows in asked]
        parts = [
            [headline(first)],
            about_players(first),
            what_ifs,
            [*about_data(first), first.fits["verdict"][0]],
        ]
    terms = (
        "An edge: one player's gain from investing depends on another's rate. A tie: two rates move together "
        "or against each other. The report explains the rest."
    )
    return "\n\n".join("\n".join(lines) for lines in [*parts, [terms]] if lines)


def about_group(network: Network) -> str:
    """The headline, with the reason if there are no edges."""
    reason = network.fits["verdict"][0].removeprefix("No edges. ")
    return headline(network) if network.game else f"{headline(network)} {reason}"


def _about(network: Network, name: str, relation: str) -> str:
    edges, ties, clauses = network.edges, network.ties, []
    if len(parents := edges["source"][edges["target"] == name]):
        gain, invest = (
            "more" if relation == "complement" else "less",
            "invest" if len(parents) > 1 else "invests",
        )
        clauses.append(f"gains {gain} from investing when {listed(parents)} {invest} more (a {relation})")
    if len(children := edges["target"][edges["source"] == name]):
        clauses.append(f"passes risk to {listed(children)}")
    for direction in ("rises", "falls"):
        own = ties[(ties["direction"] == direction) & ((ties["first"] == name) | (ties["second"] == name))]
        if len(partners := own["first"].where(own["first"] != name, own["second"])):
            rise = "rise (ties)" if len(partners) > 1 else "rises (a tie)"
            clauses.append(f"{direction} as {listed(partners)} {rise}")
    return f"{name} {', and '.join(clauses)}." if clauses else ""
