"""How players choose, given a game. `Behaviour` in `pie_dist.games.game` is the contract."""
