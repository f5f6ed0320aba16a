"""Rewrite the tables of docs/experiment.md from the schemas: ./run python docs/reference.py"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from paretofuse.components import Catalog
from paretofuse.evolution.catalog import ALGORITHMS, SearchSettings
from paretofuse.experiment.protocol import CorpusSettings, EvaluationSettings
from paretofuse.experiment.schema import Experiment
from paretofuse.experiment.space import Range, Strategy
from paretofuse.features.catalog import EXTRACTORS, ClipSettings
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.learners.catalog import LEARNERS, LearnerSettings
from paretofuse.targets.events.settings import EventSettings

PAGE = Path(__file__).with_name("experiment.md")
BLOCK = re.compile(r"(<!-- keys: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
FILLED_IN = {"name", "recipe", "algorithm", "rule", "metric"}  # by defaults that depend on the file


def table(header: str, rows: list[str]) -> str:
    return "\n".join([f"| {header} |", "|---" * (header.count("|") + 1) + "|", *rows, ""])


def row(key: str, field: FieldInfo) -> str:
    if not field.description:
        raise ValueError(f"The key {key} has no description.")
    required = field.is_required() and key not in FILLED_IN
    default = "" if field.is_required() or field.default in (None, [], {}) else code(field.default)
    choices = ", ".join(map(code, dict.fromkeys(literals(field.annotation))))
    meaning = field.description + (f" One of {choices}." if "," in choices else "")
    return f"`{key}` | {'required' if required else default} | {meaning} |"


def code(value: Any) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def literals(annotation: Any) -> Iterator[Any]:
    for part in get_args(annotation):
        yield from [part] if get_origin(annotation) is Literal else literals(part)


def keys(schema: type[BaseModel], *only: str) -> str:
    fields = {key: schema.model_fields[key] for key in only or schema.model_fields}
    return table("Key | Default | Meaning", [f"| {row(*pair)}" for pair in fields.items()])


def components(catalog: Catalog[Any], common: type[BaseModel]) -> str:
    """The keys beyond the common ones. Components that share all of theirs share the rows."""
    shared = {row(*pair) for pair in common.model_fields.items()}
    names = defaultdict(list)
    for name in catalog.names():
        own = (row(*pair) for pair in catalog[name].model_fields.items())
        names[tuple(line for line in own if line not in shared)].append(code(name))
    rows = [
        f"| {'' if place else ', '.join(alike)} | {line}"
        for lines, alike in names.items()
        for place, line in enumerate(lines or ["| | No keys of its own. |"])
    ]
    return table(f"`{catalog.key}` | Key | Default | Meaning", rows)


def current_page() -> str:
    tables = {
        "experiment": keys(Experiment, "name", "recipe", "seed", "use"),
        "corpus": keys(CorpusSettings),
        "modalities": keys(ClipSettings),
        "extractors": components(EXTRACTORS, ClipSettings),
        "members": keys(LearnerSettings),
        "learners": components(LEARNERS, LearnerSettings),
        "search": keys(SearchSettings),
        "algorithms": components(ALGORITHMS, SearchSettings),
        "fusion": keys(RuleSettings),
        "rules": components(RULES, RuleSettings),
        "evaluation": keys(EvaluationSettings),
        "events": keys(EventSettings),
        "sweep": keys(Strategy),
        "range": keys(Range),
    }
    text = PAGE.read_text(encoding="utf-8")
    return BLOCK.sub(lambda found: found[1] + tables[found[2]] + found[3], text)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
