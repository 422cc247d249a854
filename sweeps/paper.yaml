# The synthetic experiments of PIE's section 5 and its appendix, with logit added.
# Each block varies one thing around 3 players × 3 actions × 1,000 steps without noise.
name: paper
seed: 0
games:
  # Dimension of the payoff function: figures 1, 4 and 8, and the runtimes of figures 12, 20 and 21.
  - {players: [2, 3, 5], actions: [2, 3, 5], repeats: 15, learners: [svm, sca, cbs, logit]}
  - {players: 10, actions: [2, 3, 5], repeats: 15, learners: [svm, sca, logit]}
  # Noise: figures 2, 5 (which has 200 steps) and 9.
  - {length: [200, 1000], noise: [0.0, 0.1, 0.2, 0.3], repeats: 30, learners: [svm, sca, cbs, logit]}
  # Length of the history: figures 3, 6 and 10, and the runtimes of figure 11.
  - {length: [200, 400, 600, 800, 1000], repeats: 30, learners: [svm, sca, cbs, logit]}
  # CBS's ε: figure 7.
  - {length: 200, repeats: 30, learners: [cbs_fixed]}
  # The SVM's C: figure 19.
  - {repeats: 30, learners: [svm_fixed]}
learners:
  svm: {C: {tune: [0.01, 0.1, 1, 10, 100]}}
  sca: {}
  cbs: {epsilon: 0.9}
  logit: {C: {tune: [10, 100, 1000, 10000]}}
  cbs_fixed: {class: cbs, epsilon: [0.6, 0.7, 0.8, 0.9, 0.95, 1.0]}
  svm_fixed: {class: svm, C: [0.01, 0.1, 1, 10, 100]}
tune: {folds: 5}
