"""`pie simulate`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from pie_dist.errors import InputError

Setting = Annotated[str | None, typer.Option(metavar="VALUE", help="A setting of the family.")]


def simulate(
    context: typer.Context,
    family: Annotated[str, typer.Argument(help="linear, matrix, routing, ids, or your own as module:Class.")],
    out: Annotated[Path, typer.Option(help="The CSV file for the data. The truth is written beside it.")],
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same files.")] = 0,
    players: Setting = None,
    actions: Setting = None,
    length: Setting = None,
    episodes: Setting = None,
    episode_length: Setting = None,
    noise: Setting = None,
    true_alpha: Setting = None,
    true_epsilon: Setting = None,
    response: Setting = None,
    precision: Setting = None,
    parents: Setting = None,
    redraw: Setting = None,
    others: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other setting of the family.")
    ] = None,
) -> None:
    """Write a synthetic game's data and its true payoffs as files."""
    import numpy as np

    from pie_dist.files.simulated import write_game
    from pie_dist.games.families import FAMILIES
    from pie_dist.registry import load_class
    from pie_dist.settings import REQUIRED, check_settings, defaults_of

    sys.path.append(str(Path.cwd()))
    cls = load_class(family, FAMILIES, "FAMILY")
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
