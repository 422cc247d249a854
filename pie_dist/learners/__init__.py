"""The learners. `base` has the classes to write one with, and `model` the contract that all then meet."""
