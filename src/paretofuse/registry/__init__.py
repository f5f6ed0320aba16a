"""Published versions: what a run publishes, why versions differ, and which is in production."""
