"""A user's own code: running it, recording which files it uses, and sending those to a cluster."""
