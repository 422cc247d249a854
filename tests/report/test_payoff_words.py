"""What the page of `pie infer` says."""

import numpy as np
import pandas as pd

from benchmarks.players import laboratory
from pie_dist import infer
from pie_dist.report.payoff_summary import digest, verdict
from pie_dist.report.payoffs import write_inference
from tests.analysis.test_findings import EVENTS, events, found_in


def page(result, folder):
    return write_inference(result, folder).read_text(encoding="utf-8").replace("&#39;", "'")


def followers(n_steps, copying, seed=0):
    """`b` repeats `a`'s last move with the chance `copying`."""
    rng = np.random.default_rng(seed)
    a = rng.integers(2, size=n_steps)
    b = np.where(rng.random(n_steps) < copying, np.roll(a, 1), 1 - np.roll(a, 1))
    return pd.DataFrame({"a": a, "b": b}).replace({0: "peace", 1: "war"})


def test_the_page_opens_with_what_each_player_does(tmp_path):
    text = page(found_in(followers(400, 0.9), players="a,b"), tmp_path)
    opening = text[: text.index('<h2 id="section-2">')]
    assert "A response to the others or the environment was found for 1 of 2 players." in opening
    assert "<strong>a.</strong> No response to the others or the environment was found." in opening
    assert "<strong>b.</strong> More likely to choose “" in opening
    assert "It seems to answer the others' last move" in opening
    assert (
        "beats both baselines for 1 of 2 players and cannot be told from the baselines for 1 of 2" in opening
    )
    assert "revealed payoffs" in opening


def test_the_page_says_plainly_that_nothing_was_found(tmp_path):
    result = found_in(events(list("uvwxyz"), 0.5, 0.5, 100), **EVENTS)
    assert verdict(result).startswith("Nothing was found")
    assert "No effect was found. Of the 72 effects examined" in page(result, tmp_path)
    assert not list(tmp_path.glob("figures/effects*"))


def test_a_model_that_is_behind_a_baseline_is_said_to_lose():
    table = pd.DataFrame({"a": np.arange(800) // 10 % 2, "b": np.arange(800) // 7 % 2})
    result = infer(table, players="a,b", alpha=0, draws=0, learner="logit")
    assert verdict(result).endswith("the model loses to a baseline for both players.")
    assert "worse than its own last action does" in " ".join(digest(result).split())


def test_noise_seldom_beats_the_baselines():
    noise = (followers(200, 0.5, seed) for seed in range(10))
    results = [infer(each, players="a,b", alpha=0.5, draws=0, learner="logit") for each in noise]
    players = pd.concat([each.players for each in results])
    assert players.eval("model_score > last_action_score and model_score > most_frequent_score").any()
    assert not players["beats_baselines"].any()


def test_groups_are_compared(tmp_path):
    groups = [
        followers(300, copying, seed).assign(place=name)
        for seed, (name, copying) in enumerate([("east", 0.9), ("west", 0.1)])
    ]
    text = page(found_in(pd.concat(groups), players="a,b", by="place"), tmp_path)
    assert (
        "<strong>b against a=war.</strong> The best response is “war” in 1 group: [place=east]; and “peace”"
        in text
    )
    assert "pays more in [place=east] than in [place=west]" in text
    assert "<strong>a against" not in text
    alike = [followers(300, 0.9, seed).assign(place=seed) for seed in range(2)]
    assert "No two groups clearly differ in a payoff." in page(
        found_in(pd.concat(alike), players="a,b", by="place"), tmp_path
    )


def test_the_equilibria_of_subjects_are_in_words():
    table, layout = laboratory("rematched", (), np.random.default_rng(0), reaction=3)
    assert "Likely equilibria of the revealed game: both choose 0; both choose 1." in digest(
        found_in(table, **layout)
    )
