"""Multimodal classification with Pareto search, and a score that holds on unseen speakers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paretofuse.api.launch import run, sweep
    from paretofuse.errors import ParetofuseError
    from paretofuse.model.predictor import Model, load_model
    from paretofuse.results.result import Result
    from paretofuse.results.sweep import SweepResult
    from paretofuse.search.selector import ParetoSelector, score_subsets

__all__ = [
    "Model",
    "ParetoSelector",
    "ParetofuseError",
    "Result",
    "SweepResult",
    "load_model",
    "run",
    "score_subsets",
    "sweep",
]

# Resolved on first use: Prefect, torch and scikit-learn each take a second or more to import.
_HOMES = {
    "Model": "model.predictor",
    "ParetoSelector": "search.selector",
    "ParetofuseError": "errors",
    "Result": "results.result",
    "SweepResult": "results.sweep",
    "load_model": "model.predictor",
    "run": "api.launch",
    "score_subsets": "search.selector",
    "sweep": "api.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
