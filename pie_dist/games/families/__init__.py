"""Synthetic games with known payoffs. See `pie_dist.games.game.Family` for what a family provides."""

FAMILIES = {
    "linear": "pie_dist.games.families.linear:Linear",
    "matrix": "pie_dist.games.families.matrix:Matrix",
    "routing": "pie_dist.games.families.routing:Routing",
    "ids": "pie_dist.games.families.ids:Interdependent",
}
