"""Sparse α-IDS games, with rate profiles from the mixture model and plays drawn from those rates."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.game import Game, Truth, check_size
from pie_dist.games.history import History, Player
from pie_dist.games.ids.game import RiskGame
from pie_dist.games.stage import StageGame, Terms, numbered
from pie_dist.settings import Count, Several, Share


@dataclass(frozen=True)
class Interdependent:
    """Each player takes risk from `parents` others, and is indifferent at a known interior profile.

    Without a behaviour, a rate profile is uniform on the `true_epsilon`-equilibria or, with probability
    `noise`, on the rest. Each episode starts with a new profile, and each later step takes a new one with
    probability `redraw`. At 1 the profiles are independent, and beliefs have nothing to predict. `held_out`
    steps come on top of the `length` steps to learn from.

    `observed` says what the learners are shown. With `both`, those that can read rates get them, and the rest
    only plays. With `plays` or `rates`, all get the same information, each in the form that it reads.
    """

    players: Several = 5
    parents: Annotated[int, Field(ge=0)] = 2
    length: Count = 1000
    noise: Share = 0.1
    true_epsilon: Annotated[float, Field(ge=0.001, lt=1)] = 0.02
    episode_length: Count = 40
    redraw: Share = 1.0
    held_out: Count = 500
    observed: Literal["both", "plays", "rates"] = "both"

    actions: ClassVar[int] = 2
    play_settings: ClassVar[tuple[str, ...]] = ("true_epsilon", "redraw", "observed")

    def __post_init__(self) -> None:
        if self.parents >= self.players:
            raise InputError(
                f"parents: {self.parents} is too many for {self.players} players. "
                f"Use at most {self.players - 1}."
            )
        check_size(self.n_values, "Lower players or length.")

    @property
    def given_states(self) -> bool:
        return self.observed == "rates"

    @property
    def n_values(self) -> int:
        return (4 * (self.length + self.held_out) + self.players) * self.players

    @property
    def n_payoffs(self) -> int:
        return self.players * (self.players + (self.parents + 2) * 2 ** min(self.parents, 64))

    def draw_game(self, rng: np.random.Generator) -> RiskGame:
        """q is uniform on [0.2, 0.8], and risk moves Δ up or down by 50% to 100% of the costs' span."""
        n = self.players
        transfer = np.zeros((n, n))
        for i in range(n):
            parents = rng.choice(np.delete(np.arange(n), i), self.parents, replace=False)
            transfer[parents, i] = rng.uniform(0.2, 0.8, self.parents)
        risks = RiskGame(np.zeros(n), np.ones(n), transfer, self.true_epsilon)
        swing = rng.choice([-1, 1], n) * rng.uniform(0.5, 1, n)
        slope = swing / risks.greatest_risk if self.parents else np.zeros(n)
        equilibrium = rng.uniform(0.25, 0.75, n)
        return replace(risks, intercept=-slope * risks.gaps(equilibrium), slope=slope)

    def draw_payoffs(self, rng: np.random.Generator) -> StageGame:
        game = self.draw_game(rng)
        terms = Terms.of([_by_parents(game, i) for i in range(self.players)], np.array(game.parents)[:, None])
        players = tuple(Player(name, ("abstain", "invest")) for name in numbered("p", self.players))
        return StageGame(players, terms, transfer=game.transfer)

    def generate(self, rng: np.random.Generator) -> Game:
        from pie_dist.games.ids.sampling import draw_mixture

        game = self.draw_game(rng)
        # Held-out steps start an episode, so that they share no profile with the training steps.
        clock = np.concatenate([np.arange(self.length), np.arange(self.held_out)]) % self.episode_length
        is_new = (clock == 0) | (rng.random(len(clock)) < self.redraw)
        rates = draw_mixture(game, int(is_new.sum()), self.noise, rng)[np.cumsum(is_new) - 1]
        history = replace(
            History.from_rates(rates, numbered("p", self.players)),
            moves=(rng.random(rates.shape) < rates).astype(np.int32),
            episode=np.cumsum(clock == 0) - 1,
            clock=clock,
            independent=self.redraw == 1,
        )
        truth = Truth(table=game.payoff_table, transfer=game.transfer)
        if self.observed == "rates":
            history.moves[: self.length] = _in_proportion(rates[: self.length], is_new[: self.length], rng)
            return Game(history, "rates", truth, self.held_out)
        if self.observed == "plays":
            history = replace(history, rates=_shares(history.moves, history.episode), independent=False)
        return Game(history, "beliefs", truth, self.held_out)


def _shares(moves: Ints, episode: Ints) -> Floats:
    """(steps, players): how often each player invests in each step's episode."""
    starts = np.unique(episode, return_index=True)[1]
    return (np.add.reduceat(moves, starts) / np.bincount(episode)[:, None])[episode]


def _in_proportion(rates: Floats, is_new: Flags, rng: np.random.Generator) -> Flags:
    """Plays that carry the rates: while a profile lasts, each player invests at its rate, to within one step."""
    profile, starts = np.cumsum(is_new) - 1, np.flatnonzero(is_new)
    # Each player takes the profile's steps in an order of its own, so that their moves stay independent.
    place = np.argsort(profile[:, None] + rng.random(rates.shape), axis=0) - starts[profile, None]
    offset = rng.random((len(starts), rates.shape[1]))[profile]
    return (place + offset) / np.bincount(profile)[profile, None] < rates


def _by_parents(game: RiskGame, player: int) -> Floats:
    """(1, moves of the first parent, …, moves of the last, actions): the player's payoffs."""
    shape = (2,) * len(game.parents[player])
    situations = np.zeros((2 ** len(shape), game.n_players), dtype=np.int8)
    situations[:, game.parents[player]] = list(np.ndindex(shape))
    return game.payoff_table(player, situations).T.reshape(1, *shape, 2)
