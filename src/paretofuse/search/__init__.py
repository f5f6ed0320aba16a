"""Searches for the best score at each cost.

`problem` has the base class and the solver. Each of `feature_selection`, `distillation`,
`network_design` and `member_selection` defines one problem.
"""
