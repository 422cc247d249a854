import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.signal import lfilter

from pie_dist.learners.cbs.hit_and_run import sample_uniformly
from pie_dist.learners.cbs.polytope import Polytope, direction_inside, round_polytope
from pie_dist.learners.mixing import effective_sample_size, r_hat


def sample(polytope, inside, ess=4000):
    rounding = round_polytope(polytope, inside, np.eye(len(inside)))
    drawn = sample_uniformly(rounding, 4, ess, 1e11, np.random.default_rng(0))
    assert drawn.is_enough(ess)
    assert polytope.slack(drawn.draws).min() > 0
    return drawn


def assert_mean_within_monte_carlo_error(draws, expected):
    error = draws.std(axis=(0, 1)) / np.sqrt(effective_sample_size(draws))
    assert np.abs((draws.mean(axis=(0, 1)) - expected) / error).max() < 4


@pytest.mark.parametrize("n", [1, 2, 12])
def test_a_simplex_has_its_known_moments(n):
    simplex = Polytope(np.vstack([-np.eye(n), np.ones(n)]), np.append(np.zeros(n), 1))
    draws = sample(simplex, np.full(n, 1e-6)).draws
    assert_mean_within_monte_carlo_error(draws, 1 / (n + 1))
    assert_mean_within_monte_carlo_error(draws**2, 2 / ((n + 1) * (n + 2)))


def test_a_skewed_box_has_its_known_centroid():
    rng = np.random.default_rng(1)
    edges, corner = rng.standard_normal((8, 8)) * np.logspace(-5, 2, 8), rng.standard_normal(8)
    to_cube = np.linalg.inv(edges)
    box = Polytope(np.vstack([to_cube, -to_cube]), np.append(1 + to_cube @ corner, -to_cube @ corner))
    draws = sample(box, corner + edges @ np.full(8, 0.01)).draws
    assert_mean_within_monte_carlo_error(draws, corner + edges.sum(axis=1) / 2)
    assert_mean_within_monte_carlo_error(((draws - corner) @ to_cube.T) ** 2, 1 / 3)


def test_constraints_that_are_not_watched_at_first_still_shape_the_draws():
    # These many facets lie between the unit disc and one that is a millionth larger.
    angles = np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    disc = Polytope(np.column_stack([np.cos(angles), np.sin(angles)]), np.ones(3000))
    draws = sample(disc, np.array([0.9, 0.0]), ess=20_000).draws
    assert_mean_within_monte_carlo_error(draws, 0)
    assert_mean_within_monte_carlo_error((draws**2).sum(axis=2, keepdims=True), 1 / 2)


def test_a_cone_has_an_interior_exactly_when_a_linear_program_says_so():
    rng, verdicts = np.random.default_rng(2), []
    for _ in range(40):
        normals = rng.standard_normal((200, 6))
        normals *= np.sign(normals @ rng.standard_normal(6) + 0.05 * rng.standard_normal(200))[:, None]
        direction = direction_inside(normals)
        verdicts.append(linprog(np.zeros(6), normals, -np.ones(200), bounds=(None, None)).success)
        assert (direction is not None) == verdicts[-1]
        assert direction is None or (normals @ direction < 0).all()
    assert 0 < sum(verdicts) < 40


def test_a_thin_cone_is_told_from_a_flat_one():
    assert direction_inside(np.array([[1, -1e-7], [-1, -1e-7]])) == pytest.approx([0, 1], abs=1e-6)
    assert direction_inside(np.array([[1.0, 0], [-1, 0], [0, -1]])) is None


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_the_effective_size_of_an_autoregression_is_known(correlation):
    draws = lfilter([1], [1, -correlation], np.random.default_rng(3).standard_normal((4, 5000, 8)), axis=1)
    expected = 20_000 * (1 - correlation) / (1 + correlation)
    assert effective_sample_size(draws).mean() == pytest.approx(expected, rel=0.1)
    assert r_hat(draws).max() < 1.02


def test_the_diagnostics_notice_a_stray_chain_and_a_drift():
    draws = np.random.default_rng(4).standard_normal((4, 500, 2))
    draws[0, :, 0] += 2
    draws[:, :, 1] += np.linspace(0, 3, 500)
    assert r_hat(draws).min() > 1.1
    assert effective_sample_size(draws).max() < 50
