from pie_dist.learners.sca.learner import SCA as SCA
