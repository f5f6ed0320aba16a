"""Folds that keep groups apart, and scores with intervals."""
