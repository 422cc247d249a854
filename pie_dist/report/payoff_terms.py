"""The terms of `pie infer`'s page, for a reader who has not met them."""

from pie_dist.report.page import Point

REVEALED = (
    "These are revealed payoffs: the game that the players act as if they were playing. It need not be the game of "
    "money, votes or land that they were given."
)
TERMS = [
    Point(
        "Revealed payoff",
        "How attractive an action is to a player, judged by its choices. Choices show only how a player's own "
        "actions compare in one situation, so each is measured against the player's average action, or against not "
        "acting where several can be taken at once. Each player's payoffs are scaled so that their squares sum to 1. "
        "They cannot be compared between players, and say nothing of welfare.",
    ),
    Point(
        "Step and episode",
        "A step is one round of play. An episode is one run of the game, or one subject's record.",
    ),
    Point(
        "Situation and state",
        "A situation is what the other players do in a step: “north=war” says that north chose war, and “go ×2” "
        "that two of the others chose go. The state is what a player has to go on. With the state “beliefs” that "
        "is how often it has met each situation, and with “history” how often each player has taken each action, "
        "and the environment. Recent steps count most.",
    ),
    Point(
        "Best response",
        "The move that pays most in a situation. Its lead is how far it is ahead of the next best.",
    ),
    Point(
        "Effect",
        "How far another's action, or a variable of the environment, shifts the payoff of an action. Habit, the tastes "
        "of each episode or subject, drift over time and the level of a matching pool are allowed for first. Something "
        "else that drives two players at once can still pass for an effect.",
    ),
    Point(
        "Draws and intervals",
        "A draw is one set of payoffs that fits the data, under one of the behaviours that the data allow. An "
        "interval, from low to high, holds 95% of the draws.",
    ),
    Point(
        "Clear",
        "Among many intervals, some exclude 0 by chance. A finding is clear only if it also passes a correction "
        "for the length of its list, over all players and groups, so that about one clear finding in twenty is "
        "false at most. What is not clear may still be so: the data do not show it.",
    ),
    Point(
        "Equilibrium",
        "A choice for each player from which none gains by moving alone. It is likely if that holds in 95% of the "
        "draws.",
    ),
    Point(
        "Settings",
        "alpha (α) is memory: at 0 only the last step counts, and at 1 all count alike. delta (δ) is the weight "
        "of what other actions would have paid, beta (β) the weight of the future, and lapse the share of moves "
        "made at random. C and epsilon set how closely a learner follows the data.",
    ),
    Point(
        "Held out, and baselines",
        "A quarter of the data is set aside, and predicted from the rest. The two baselines need no payoffs: one "
        "goes by the player's own last action, and one by how often it takes each action. The model beats them "
        "only if it is ahead of both by more than chance. The payoffs shown are then learned from all the data.",
    ),
    Point(
        "Scores",
        "Higher is better. Log-likelihood is the mean logarithm of the chance given to what happened: 0 is "
        "certainty, and −0.69 a coin toss. Accuracy is the share predicted rightly. NSCC is 1 if the action taken "
        "was always ranked first and 0 by chance, and AUC is 1 and 0.5. Where the true payoffs are given, PCC is "
        "the correlation with them, and true regret, for which lower is better, is what acting on the revealed payoffs "
        "would lose.",
    ),
    Point(
        "Other learners",
        "logit, svm, sca, cbs and icel are simpler ways to learn payoffs. They take players to be short-sighted, and "
        "allow for no habit, taste or drift.",
    ),
]
