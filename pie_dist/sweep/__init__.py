"""spec → plan → tuning → shards → store → tracking."""
