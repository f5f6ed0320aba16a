"""`check`: what is wrong, or suspect, in a corpus."""
