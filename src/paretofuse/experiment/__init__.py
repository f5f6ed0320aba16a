"""The experiment file: its schema, recipes and sweep spaces. Settings only."""
