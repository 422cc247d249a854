name: released-data
data: {path: plays.csv, players: [us, them], time: round}
learners:
  svm: {C: 1}
  logit: {C: {tune: {loguniform: [0.1, 100]}}, alpha: {tune: [0.0, 0.9]}}
  sca: {}
  cbs: {}
  icel: {}
tune: {folds: 2, trials: 5}
