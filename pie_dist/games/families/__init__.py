"""Synthetic games with known payoffs. See `pie_dist.games.game.Family` for what a family provides."""
