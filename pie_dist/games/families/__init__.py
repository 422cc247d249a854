"""Synthetic games with known payoffs. `Family` and `PayoffFamily` in `pie_dist.games.game` are the contracts."""
