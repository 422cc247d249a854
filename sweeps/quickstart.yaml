# A first sweep: does noise hurt the SVM more than logit?
name: quickstart
seed: 0
games:
  family: linear
  players: 3
  actions: 3
  length: 1000
  noise: [0.0, 0.1, 0.3]
  repeats: 20
learners:
  svm: {C: {tune: [0.01, 0.1, 1, 10, 100]}}
  logit: {C: {tune: {loguniform: [1, 10000]}}}
tune: {folds: 5, trials: 12}
