"""Speed and memory, as ratios to peers from one run."""
