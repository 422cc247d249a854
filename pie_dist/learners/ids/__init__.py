from pie_dist.learners.ids.learner import IDS as IDS
