# Sizes far beyond the papers'. Each learner goes as far as it is practical.
name: beyond-paper
seed: 0
games:
  - {players: 5, actions: 5, length: 1000, noise: [0.0, 0.1], repeats: 3, learners: [svm, logit, sca, cbs]}
  - {players: 7, actions: 7, length: 2000, repeats: 1, learners: [svm, logit, sca, cbs]}
  - {players: 10, actions: 10, length: 5000, noise: 0.1, repeats: 1, learners: [svm, logit, sca, cbs]}
  - {players: 20, actions: 10, length: 20000, noise: 0.1, repeats: 1, learners: [svm, logit, sca]}
  - {players: 50, actions: 10, length: 50000, noise: 0.1, repeats: 1, learners: [svm, logit]}
  - {family: ids, players: [20, 50, 200], length: 5000, repeats: 1, learners: [ids]}
  - {family: routing, players: [5, 7, 8], actions: 4, length: 500, repeats: 1, learners: [icel]}
learners:
  # Tuning would multiply the time by 25, so C is the value that tuning chooses in paper.yaml.
  svm: {C: 100}
  logit: {}
  sca: {}
  cbs: {epsilon: 1.0}
  icel: {}
  ids: {}
