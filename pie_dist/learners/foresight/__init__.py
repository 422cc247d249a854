from pie_dist.learners.foresight.learner import Foresight as Foresight
