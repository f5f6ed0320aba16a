"""Event detection: each frame of a long recording is in an annotated event, or in none."""
