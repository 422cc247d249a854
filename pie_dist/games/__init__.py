"""Histories, states, synthetic families and equilibria."""
