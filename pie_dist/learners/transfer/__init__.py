"""The stages of the α-IDS learner, which finds who transfers risk to whom."""
