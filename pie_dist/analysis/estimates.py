"""One player's payoffs and effects, with the draws from which their intervals come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pie_dist.analysis.budget import Merged, affordable_steps
from pie_dist.analysis.probes import Probes, probes
from pie_dist.arrays import Flags, Floats
from pie_dist.games.game import Game
from pie_dist.learners.base import constant_play_message, unplayed_message
from pie_dist.learners.method import Method
from pie_dist.learners.model import Fitted, Training
from pie_dist.learners.rules.fitted import FittedRules

_EFFORT = 1e8
"""The multiplications that one draw of all a game's payoffs may cost."""
_NO_DEPENDENCE = "The steps do not show how this player's choices depend on the others' or the environment."


@dataclass(frozen=True, eq=False)
class Estimate:
    """Payoffs are measured against the mean action, or against not acting if actions are simultaneous.

    Attributes:
        values: (situations + causes, actions), in the order of `probes`, scaled so that the payoffs have unit
            norm. NaN is not identified.
        log_odds: (draws, situations + causes, actions), from the posterior.
        always: (actions,), those taken at every step.
        behaviours: the weight of each kind of behaviour in the draws.
        settings: those of the heaviest.
        sways: the controls that it clearly needs.
        only_action: the action of a player who never took another.
    """

    player: int
    probes: Probes
    values: Floats
    log_odds: Floats
    always: Flags
    behaviours: Mapping[str, float] = field(default_factory=dict)
    settings: Mapping[str, float] = field(default_factory=dict)
    sways: Sequence[str] = ()
    message: str = ""
    only_action: int | None = None

    @property
    def payoffs(self) -> Floats:
        return self.values[: len(self.probes.situations)]

    @cached_property
    def draws(self) -> Floats:
        """Each scaled like `values`."""
        return _scaled(self.log_odds, self.probes)


def estimate(game: Game, player: int, shown: Method, posterior: Method, n_draws: int, seed: int) -> Estimate:
    """The payoffs of `shown` on every step, and what else they could be by `posterior`, which may be the same."""
    model = _fit(game, player, shown, seed)
    rows, who = model.training.states(player), game.history.players[player]
    played = np.asarray(rows.choices.any(axis=0))
    # Data bound no payoff of an action that was never taken, or always.
    always = np.asarray(rows.choices.all(axis=0))
    ranked = played & ~always
    # Many actions in one would seem the best by their number alone.
    ranked[-1] &= who.simultaneous or not isinstance(who, Merged)
    asked = probes(rows, linear=not ranked.any() or model.coefficients() is not None)
    unknown = np.full((len(asked.identified), len(played)), np.nan)
    found = Estimate(player, asked, unknown, unknown[None][:0], always)
    if not ranked.any():
        only_action = int(played.argmax()) if played.sum() == 1 else None
        return replace(found, message=constant_play_message(len(rows.steps)), only_action=only_action)
    if not model.identified.any():
        return replace(found, message=model.message or _NO_DEPENDENCE)

    def measured(answers: Floats) -> Floats:
        return _against_reference(answers, asked.identified, ranked, who.simultaneous)

    values = _scaled(measured(asked.weights @ model.at(asked.points)), asked)
    if np.isnan(values).all():
        return replace(found, message=model.message or _NO_DEPENDENCE)
    notes = [] if played.all() else [unplayed_message(np.array(who.actions)[~played])]
    if model.status == "unconverged":
        notes.append(model.message)
    found = replace(found, values=values, message=" ".join(notes))
    if posterior is not shown and n_draws:
        model = _fit(game, player, posterior, seed)
    if not isinstance(model, FittedRules):
        return found
    rng, effort = np.random.default_rng([seed, player]), _EFFORT / len(game.history.learned)
    states = asked.weights @ np.column_stack([asked.points, np.ones(len(asked.points))])
    log_odds = measured(states @ model.draws(n_draws, rng, effort).mT) if n_draws else found.log_odds
    found = replace(
        found,
        log_odds=log_odds,
        behaviours=model.behaviours(),
        settings=model.settings(),
        sways=model.sways(),
    )
    # The mode of a player who seldom errs lies at the edge of what is possible, and the mean does not.
    if n_draws and posterior is shown:
        return replace(found, values=_scaled(found.draws.mean(axis=0), asked))
    return found


def _fit(game: Game, player: int, method: Method, seed: int) -> Fitted:
    steps = np.arange(len(game.history))
    training = Training(
        game.history, method.state_for(game.state), affordable_steps(method, game, steps), steps
    )
    with method.model(seed, player) as model:
        return model.fit(training, [player])[0]


def _against_reference(answers: Floats, identified: Flags, ranked: Flags, simultaneous: bool) -> Floats:
    """(…, probes, actions), without the level that choices cannot reveal, and NaN where not identified."""
    level = 0 if simultaneous else np.nanmean(answers[..., ranked], axis=-1, keepdims=True)
    return np.where(identified[:, None] & ranked, answers - level, np.nan)


def _scaled(answers: Floats, asked: Probes) -> Floats:
    """(…, probes, actions), without the scale. Where there is no payoff table to set it, the effects do."""
    n_situations = len(asked.situations)
    reference = answers[..., :n_situations, :] if asked.identified[:n_situations].any() else answers
    norm = np.sqrt(np.nansum(reference**2, axis=(-2, -1), keepdims=True))
    return answers / np.where(norm > 1e-9, norm, np.inf)
