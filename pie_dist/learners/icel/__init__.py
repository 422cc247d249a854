from pie_dist.learners.icel.learner import ICEL as ICEL
