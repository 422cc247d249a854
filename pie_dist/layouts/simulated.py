"""A synthetic game as the files that a user's data would come in."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pie_dist.errors import InputError
from pie_dist.games.game import Game, Truth
from pie_dist.games.history import History
from pie_dist.games.stage import joint_actions
from pie_dist.games.states.situations import describe, situations_met
from pie_dist.tables.guard import Guard
from pie_dist.tables.output import write_csv

MAX_SITUATIONS = 10_000
"""With more situations than this, true payoffs are written only for those that occur."""
_NUMBER = re.compile(r"[-+.\d]+")


@dataclass(frozen=True)
class Written:
    """The files by what they hold, and the options with which `pie infer` reads the plays."""

    files: dict[str, Path]
    layout: list[str]


def write_game(game: Game, out: Path) -> Written:
    """Write the steps to learn from to `out`, and the truth beside it.

    For a game with rates, `out` gets those, and the plays go beside it too.
    """
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out: {out} is to be a CSV file. End its name with .csv.")
    history = game.history.take(np.arange(len(game.history) - (game.held_out or 0)))
    if any(player.simultaneous for player in history.players):
        raise InputError("This family's players take several actions at once, which no column can hold.")
    names, truth = [player.name for player in history.players], game.truth or Truth()
    tables = {} if history.rates is None else {"rates": pd.DataFrame(history.rates, columns=names)}
    tables["plays"] = _plays(history)
    if truth.coef is not None or truth.table is not None:
        tables["truth"] = pd.concat([_payoffs(history, truth, player) for player in history.learned])
    if truth.transfer is not None:
        source, target = np.nonzero(truth.transfer)
        edges = {"source": np.take(names, source), "target": np.take(names, target)}
        tables["edges"] = pd.DataFrame(edges | {"transfer": truth.transfer[source, target]})
    files = {kind: out.with_stem(f"{out.stem}-{kind}") if i else out for i, kind in enumerate(tables)}
    with Guard(out.parent, f"simulate-{out.stem}").replacing() as staging:
        for kind, table in tables.items():
            write_csv(table, staging / files[kind].name)
    return Written(files, _layout(history, game.state, files.get("truth")))


def _plays(history: History) -> pd.DataFrame:
    columns = {"episode": history.episode + 1} if history.episode[-1] > history.episode[0] else {}
    table = pd.DataFrame(columns | {"step": history.clock + 1})
    for player, moves in zip(history.players, history.moves.T, strict=True):
        if player.name.casefold() in ("episode", "step"):
            raise InputError(
                f"A player called '{player.name}' would clash with that column. Rename the player."
            )
        table[player.name] = pd.Categorical.from_codes(moves, pd.Index(player.actions))
    given = pd.DataFrame(history.given).rename(columns=lambda j: f"x{j + 1}")
    return pd.concat(
        [table, pd.DataFrame(history.environment, columns=history.environment_names), given], axis=1
    )


def _payoffs(history: History, truth: Truth, player: int) -> pd.DataFrame:
    if truth.coef is not None:
        payoffs = truth.coef[player]
        names = [f"x{j + 1}" for j in range(payoffs.shape[1])]
    else:
        assert truth.table is not None
        shape = [1 if i == player else len(who.actions) for i, who in enumerate(history.players)]
        if math.prod(shape) <= MAX_SITUATIONS:
            situations = joint_actions(shape)
        else:
            situations = situations_met(history, player, np.arange(len(history)))[0]
        payoffs = truth.table(player, situations)
        names = [describe(history, player, situation) for situation in situations]
    who = history.players[player]
    index = pd.MultiIndex.from_product(
        [[who.name], who.actions, names], names=["player", "action", "situation"]
    )
    return pd.DataFrame({"payoff": payoffs.ravel()}, index).reset_index()


def _layout(history: History, state: str, truth: Path | None) -> list[str]:
    # Actions that are named by numbers would otherwise be refused as a continuous variable, if there are many.
    counts = [len(who.actions) for who in history.players if any(map(_NUMBER.fullmatch, who.actions))]
    options = {
        "players": ",".join(player.name for player in history.players),
        "time": "step",
        "episode": "episode" if history.episode[-1] > history.episode[0] else "",
        "environment": ",".join(history.environment_names),
        "given": "" if history.given is None else "x*",
        "bins": str(max(counts, default="")),
        "state": state if state == "history" else "",
        "truth": str(truth or ""),
    }
    return [word for name, value in options.items() if value for word in (f"--{name}", value)]
