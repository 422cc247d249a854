"""Metrics, splits, and the one cross-validation."""
