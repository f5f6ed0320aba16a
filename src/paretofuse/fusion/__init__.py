"""Fusion rules, which combine the class probabilities of several classifiers into one answer."""
