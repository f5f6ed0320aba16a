"""Multi-objective evolutionary algorithms over bit strings, built on pymoo.

They propose candidates and are told their objectives, and know nothing of classifiers.
"""
