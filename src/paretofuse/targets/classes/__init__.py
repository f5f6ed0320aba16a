"""Classification: each sample has one of several classes."""
