"""Histories, states, synthetic games, the behaviours that play them, and equilibria."""
