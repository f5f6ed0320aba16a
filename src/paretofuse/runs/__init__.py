"""Carrying out a request, from its plan to its published results, without Prefect."""
