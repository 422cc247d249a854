# Every learner that applies, tuned, against every behaviour. Cells of one size meet the same payoff tables.
name: arena
seed: 0
games:
  - &game
    family: matrix
    players: [2, 3]
    actions: 3
    episodes: 60
    repeats: 50
    behaviour: [beliefs, ewa, regret_matching, foresight]
  - {<<: *game, behaviour: beliefs, noise: 0.2}
  - {<<: *game, behaviour: beliefs, response: quantal, habit: [0, 2]}
  - {<<: *game, behaviour: beliefs, response: quantal, leaning: 1}
  - {<<: *game, behaviour: ewa, true_delta: 0}   # pure reinforcement
  - {<<: *game, behaviour: correlated, slack: 0.01}
learners:
  logit: {C: {tune: [0.01, 0.1, 1, 10, 100, 1000, 10000]}, alpha: &discounts {tune: [0, 0.5, 0.8, 0.9, 1]}}
  ewa: {}   # These two fit their own settings.
  foresight: {}
  svm: {C: {tune: [0.01, 0.1, 1, 10, 100, 1000]}, alpha: *discounts}
  svm-rbf: {C: {tune: [0.1, 1, 10]}, alpha: {tune: [0, 0.9, 1]}}
  sca: {epsilon: {tune: [0.3, 0.5, 0.8, 1]}, alpha: *discounts}
  cbs: {epsilon: {tune: [0.5, 0.9, 0.99]}, alpha: *discounts}
  icel: {C: {tune: [0.1, 1, 10, 100, 1000]}}
tune: {folds: 3, games: 10}
