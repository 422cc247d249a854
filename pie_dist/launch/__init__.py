"""A sweep from its file to its report: here, or as a job on a cluster."""
