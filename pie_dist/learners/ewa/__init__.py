from pie_dist.learners.ewa.learner import EWA as EWA
