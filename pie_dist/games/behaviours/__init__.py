"""How players choose, given a game. `Behaviour` in `pie_dist.games.game` is the contract."""

BEHAVIOURS = {
    "beliefs": "pie_dist.games.behaviours.beliefs:Beliefs",
    "ewa": "pie_dist.games.behaviours.ewa:ExperienceWeighted",
    "regret_matching": "pie_dist.games.behaviours.regret_matching:RegretMatching",
    "foresight": "pie_dist.games.behaviours.foresight:ForwardLooking",
    "correlated": "pie_dist.games.behaviours.correlated:Correlated",
}
