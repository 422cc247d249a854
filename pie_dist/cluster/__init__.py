"""Starting or joining Ray, and jobs."""
