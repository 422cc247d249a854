from pie_dist.learners.logit.learner import Logit as Logit
