"""Synthetic games with known payoffs. `Family` and `PayoffFamily` in `pie_dist.games.game` are the contracts."""

FAMILIES = {
    "linear": "pie_dist.games.families.linear:Linear",
    "matrix": "pie_dist.games.families.matrix:Matrix",
    "table": "pie_dist.games.families.table:Table",
    "security": "pie_dist.games.families.security:Security",
    "cournot": "pie_dist.games.families.cournot:Cournot",
    "routing": "pie_dist.games.families.routing:Routing",
    "ids": "pie_dist.games.families.ids:Interdependent",
}
