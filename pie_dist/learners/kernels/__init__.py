"""Compiled loops under the learners. They see arrays only."""
