from pie_dist.learners.cbs.learner import CBS as CBS
