from pie_dist.learners.svm.learner import SVM as SVM
from pie_dist.learners.svm.learner import RadialSVM as RadialSVM
