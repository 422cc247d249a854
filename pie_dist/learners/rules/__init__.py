"""What the learners of behaviour share: `ewa`, `foresight`, and the average over behaviours that `infer` reports.

A *rule* says how payoffs make actions attractive, given the play so far. Once its few settings are fixed,
attractions are linear in the payoffs, so every rule is fitted as a conditional logit with lapses. Beside the
payoffs stand *controls*: habit, leanings, drift and the pool's level.
"""
