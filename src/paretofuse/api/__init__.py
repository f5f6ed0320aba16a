"""The entry points that start flows: `run`, `sweep` and `serve`."""
