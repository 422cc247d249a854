import numpy as np
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import log_loss, roc_auc_score

from pie_dist.scoring import statistics

rng = np.random.default_rng(0)
PAYOFFS = rng.random((50, 5))
CHOICES = np.eye(5, dtype=bool)[rng.integers(5, size=50)]


def test_nscc_is_spearmans_over_the_best_possible():
    each = [spearmanr(payoffs, taken).statistic for payoffs, taken in zip(PAYOFFS, CHOICES, strict=True)]
    assert statistics.nscc(PAYOFFS, CHOICES) == pytest.approx(np.mean(each) / np.sqrt(3 / 6))


def test_nscc_halves_ties_and_leaves_out_steps_with_all_or_no_actions():
    payoffs, choices = PAYOFFS.round(1), PAYOFFS[::-1] > 0.5
    choices[0], choices[1] = True, False
    each = [2 * roc_auc_score(y, x) - 1 for x, y in zip(payoffs, choices, strict=True) if 0 < y.sum() < 5]
    assert statistics.nscc(payoffs, choices) == pytest.approx(np.mean(each))
    assert np.isnan(statistics.nscc(payoffs[:2], choices[:2]))


def test_auc_and_likelihood_match_scikit_learn():
    assert statistics.auc(PAYOFFS.round(1), CHOICES) == pytest.approx(
        roc_auc_score(CHOICES, PAYOFFS.round(1))
    )
    chances = PAYOFFS / PAYOFFS.sum(axis=1, keepdims=True)
    assert statistics.log_likelihoods(chances, CHOICES, False).mean() == pytest.approx(
        -log_loss(CHOICES, chances)
    )


def test_accuracy_gives_a_tie_its_chance():
    assert statistics.hits(np.zeros((50, 5)), CHOICES).mean() == pytest.approx(0.2)


def test_only_the_identified_pcc_ignores_what_choices_cannot_reveal():
    true = PAYOFFS.T
    learned = 3 * true + PAYOFFS[:, 0]
    assert statistics.pcc_identified(true, learned) == pytest.approx(1)
    assert statistics.pcc(true, learned) == pytest.approx(pearsonr(true.ravel(), learned.ravel()).statistic)


def test_a_correlation_with_a_constant_is_missing():
    assert np.isnan(statistics.pcc(PAYOFFS, np.full_like(PAYOFFS, 0.1)))
    assert np.isnan(statistics.pcc_identified(PAYOFFS, np.tile(PAYOFFS[0], (50, 1))))
