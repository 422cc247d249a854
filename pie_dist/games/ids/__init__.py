"""Generalised interdependent security (α-IDS) games, after Chan and Ortiz.

A *profile* holds each player's rate, its probability of investing. Arrays of profiles are
(profiles, players), with NaN for a gap. `transfer[j, i]` is q_ji, and j is then a *parent* of i.
"""
