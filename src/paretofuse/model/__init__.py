"""The deployable model: its members, its bundle on disk, and prediction."""
