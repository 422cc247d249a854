"""The learners. See `pie_dist.learners.base` for what a learner provides."""

LEARNERS = {
    "svm": "pie_dist.learners.svm:SVM",
    "sca": "pie_dist.learners.sca:SCA",
    "cbs": "pie_dist.learners.cbs:CBS",
    "logit": "pie_dist.learners.logit:Logit",
    "icel": "pie_dist.learners.icel:ICEL",
    "ids": "pie_dist.learners.ids:IDS",
}
BASELINES = {
    "last_action": "pie_dist.learners.baselines:LastAction",
    "most_frequent": "pie_dist.learners.baselines:MostFrequent",
}
