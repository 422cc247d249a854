# All six learners on the same α-IDS games, twice: all see only the plays, and then all see the rates.
name: head-to-head
seed: 0
games:
  family: ids
  players: 5
  true_epsilon: 0.02
  length: 4000
  held_out: 1000
  episode_length: 40
  redraw: 0
  observed: [plays, rates]
  repeats: 30
learners:
  svm: {C: {tune: [0.01, 0.1, 1, 10, 100, 1000]}, alpha: &discounts {tune: [0.5, 0.9, 1]}}
  sca: {epsilon: {tune: [0.3, 0.5, 0.8, 1]}, alpha: *discounts}
  cbs: {epsilon: {tune: [0.5, 0.9]}, alpha: *discounts}
  logit: {C: {tune: [0.01, 0.1, 1, 10, 100, 1000]}, alpha: *discounts}
  icel: {C: {tune: [0.1, 1, 10, 100, 1000]}}
  ids: {lam: {tune: [0.001, 0.01, 0.1]}, epsilon: {tune: [0.005, 0.02, 0.08]}}
  last_action: {}
  most_frequent: {}
tune: {folds: 3, games: 10}
