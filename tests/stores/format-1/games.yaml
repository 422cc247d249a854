name: released-games
games: {family: matrix, players: 2, actions: 2, episodes: 10, episode_length: 8, noise: 0.3, repeats: 2}
learners:
  svm: {C: {tune: [0.1, 10]}}
  logit: {C: 1}
  flaky: {class: "flaky:Flaky"}
tune: {folds: 2}
payoffs: true
