"""Reading the values that earlier releases stored, whose class and field names have changed.

Every such change is declared here. `tests/unit/store/test_formats.py` reads what they wrote.
"""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _mark_the_present(profiles: Fields) -> Fields:
    return profiles if "present" in profiles else profiles | {"present": profiles["votes"] >= 0}


def _rename_the_subsets(fitted: Fields) -> Fields:
    if fitted["name"] != "weighted":  # a plug-in may have a `teams_` of its own
        return fitted
    state = {"subsets_" if name == "teams_" else name: x for name, x in fitted["state"].items()}
    return fitted | {"state": state}


def _name_the_target(bundle: Fields) -> Fields:
    return {"target": "events" if bundle.get("detector") else "classes"} | bundle


def _name_the_trained_target(training: Fields) -> Fields:
    return {"target": "events" if training.pop("detects_events", False) else "classes"} | training


RENAMED_CLASSES = {"Tested": "FitResult"}
# By today's name of the class, its fields' old and new names.
RENAMED_FIELDS = {
    "FitResult": {"lesson": "fuser_train"},
    "Profiles": {"merit": "decision_scores"},
    "Split": {"lesson": "fuser_train"},
}
# By today's name of the class, a function for any other change. It must leave today's fields alone.
CONVERSIONS: dict[str, Callable[[Fields], Fields]] = {
    "Profiles": _mark_the_present,
    "Fitted": _rename_the_subsets,
    "Bundle": _name_the_target,
    "Training": _name_the_trained_target,
}


def migrate(class_name: str, fields: Fields) -> tuple[str, Fields]:
    """Return a stored object's class name and fields as they are today."""
    class_name = RENAMED_CLASSES.get(class_name, class_name)
    renamed = RENAMED_FIELDS.get(class_name, {})
    fields = {renamed.get(name, name): value for name, value in fields.items()}
    return class_name, CONVERSIONS.get(class_name, dict)(fields)
