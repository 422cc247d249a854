"""One data set in depth: intervals, effects and what-ifs."""
