# All six learners on the same α-IDS games. docs/results.md says what each of them is shown.
name: head-to-head
seed: 0
games:
  family: ids
  players: 5
  true_epsilon: 0.02
  length: 2000
  episode_length: 40
  redraw: 0.05
  repeats: 20
learners:
  svm: {C: {tune: [0.1, 1, 10]}, alpha: &discounts {tune: [0.5, 0.8, 0.95]}}
  sca: {epsilon: {tune: [0.5, 1.0]}, alpha: *discounts}
  cbs: {epsilon: {tune: [0.5, 0.9]}, alpha: *discounts}
  logit: {C: {tune: {loguniform: [0.01, 100]}}, alpha: {tune: {uniform: [0.3, 0.99]}}}
  icel: {C: {tune: [0.1, 1, 10, 100]}}
  ids: {lam: {tune: [0.001, 0.01, 0.1]}, epsilon: {tune: [0.005, 0.02, 0.08]}}
  last_action: {}
  most_frequent: {}
tune: {folds: 3, trials: 16, games: 10}
