"""`pie simulate`."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pie_dist.errors import InputError

if TYPE_CHECKING:
    from pie_dist.games.simulation import Simulation

Value = str | None


def _setting(text: str) -> Any:
    """Its type and default are the family's or the behaviour's."""
    return typer.Option(metavar="VALUE", help=text)


def simulate(
    context: typer.Context,
    family: Annotated[
        str,
        typer.Argument(
            help="linear, matrix, table, security, cournot, routing, ids, or your own module:Class."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The CSV file for the data. The truth is written beside it.")],
    behaviour: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="beliefs, ewa, regret_matching, foresight, correlated, or your own module:Class. "
            "By default linear, routing and ids play themselves, and the rest are played by beliefs.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")] = 0,
    players: Annotated[Value, _setting("How many players. Not for table or security.")] = None,
    actions: Annotated[
        Value, _setting("linear, matrix, cournot, routing: how many actions each has.")
    ] = None,
    payoffs: Annotated[
        Value, _setting("table: an .nfg file, a truth table, nested lists, or a name such as stag_hunt.")
    ] = None,
    targets: Annotated[Value, _setting("security: how many targets.")] = None,
    guards: Annotated[Value, _setting("security: how many targets the defender covers.")] = None,
    zero_sum: Annotated[Value, _setting("security: true or false.")] = None,
    cost_spread: Annotated[Value, _setting("cournot: how much the firms' costs differ, from 0 to 1.")] = None,
    parents: Annotated[Value, _setting("ids: how many pass risk to each player.")] = None,
    length: Annotated[Value, _setting("Without a behaviour: steps or profiles.")] = None,
    redraw: Annotated[Value, _setting("ids without a behaviour: the chance of a new profile.")] = None,
    observed: Annotated[Value, _setting("ids without a behaviour: both, plays or rates.")] = None,
    episodes: Annotated[Value, _setting("With a behaviour: how many episodes.")] = None,
    episode_length: Annotated[Value, _setting("With a behaviour, and ids: steps in an episode.")] = None,
    state: Annotated[Value, _setting("With a behaviour: beliefs or history.")] = None,
    noise: Annotated[Value, _setting("The share of play that is random.")] = None,
    habit: Annotated[Value, _setting("Log-odds added to what a player has been doing.")] = None,
    habit_memory: Annotated[Value, _setting("The discount of the past in a habit.")] = None,
    leaning: Annotated[Value, _setting("The spread of each episode's taste for each action.")] = None,
    true_alpha: Annotated[Value, _setting("beliefs, ewa, regret_matching: the discount of the past.")] = None,
    true_epsilon: Annotated[Value, _setting("beliefs, ewa, ids: the players' tolerance.")] = None,
    response: Annotated[Value, _setting("beliefs, ewa: best or quantal.")] = None,
    precision: Annotated[Value, _setting("beliefs, ewa, foresight: how sharply players choose.")] = None,
    true_delta: Annotated[Value, _setting("ewa: the weight of payoffs forgone; 0 is reinforcement.")] = None,
    inertia: Annotated[Value, _setting("regret_matching: the regret that makes a switch certain.")] = None,
    true_beta: Annotated[Value, _setting("foresight: the discount of the future.")] = None,
    slack: Annotated[Value, _setting("correlated: the most that any switch of action gains.")] = None,
    others: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting of your own family or behaviour."),
    ] = None,
) -> None:
    """Write a synthetic game's data and its true payoffs as files."""
    import numpy as np

    from pie_dist.games.contract import check_game
    from pie_dist.layouts.simulated import write_game

    own = ("family", "out", "behaviour", "seed", "others")
    values = {name: value for name, value in context.params.items() if name not in own and value is not None}
    for name, _, value in (setting.partition("=") for setting in others or ()):
        values[name.replace("-", "_")] = value
    sys.path.append(str(Path.cwd()))
    simulation = _simulation(family, behaviour, values)
    game = simulation.generate(np.random.default_rng(seed))
    check_game(game, len(simulation.player_names))
    written = write_game(game, out)
    for kind, path in written.files.items():
        print(f"Wrote the {kind} to {path}")
    print("Next:")
    if "rates" in written.files:
        print(" ", shlex.join(["pie", "ids", str(out), "--out", f"{out.with_suffix('')}-network"]))
    plays, folder = str(written.files["plays"]), f"{out.with_suffix('')}-payoffs"
    print(" ", shlex.join(["pie", "infer", plays, *written.layout, "--out", folder]))


def _simulation(family_name: str, behaviour_name: str | None, values: dict[str, Any]) -> "Simulation":
    from pie_dist.games.families.table import Table
    from pie_dist.games.simulation import Simulation, checked_settings, default_behaviour, settings_of
    from pie_dist.layouts.payoffs import read_payoffs
    from pie_dist.registry import FAMILIES, NO_BEHAVIOUR, load, load_behaviour
    from pie_dist.settings import REQUIRED

    family = load(family_name, FAMILIES, "FAMILY")
    behaviour_name = behaviour_name or default_behaviour(family)
    behaviour = load_behaviour(behaviour_name or NO_BEHAVIOUR, "--behaviour")
    for name, setting in settings_of(family, behaviour).items():
        if setting.default is REQUIRED and name not in values:
            option = f"--{name} " if family is Table and name == "payoffs" else f"--set {name}="
            raise InputError(f"{family_name}.{name} is missing. Give it as {option}VALUE.")
    if issubclass(family, Table):
        values["payoffs"] = read_payoffs(_lists_or_text(values["payoffs"]), Path(), "--payoffs")
    return Simulation(
        family, behaviour, checked_settings(family, behaviour, values, family_name, strict=False)
    )


def _lists_or_text(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith("[") else text
    except ValueError as error:
        raise InputError(
            f"--payoffs: these lists cannot be read ({error}). Check brackets and commas."
        ) from None
