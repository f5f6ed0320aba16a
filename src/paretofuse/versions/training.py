"""What a model was trained on, so that it is never judged on the same."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from paretofuse.corpus.spelling import spelling
from paretofuse.errors import InputError
from paretofuse.experiment.corpus import Corpus
from paretofuse.experiment.graph import Graph
from paretofuse.experiment.layout import Layout
from paretofuse.experiment.recordings import Recordings
from paretofuse.model.predictor import Model
from paretofuse.store import digests
from paretofuse.store.artifacts import Store

FILE = "training.json"


@dataclass(frozen=True)
class Training:
    corpus: dict[str, Any]  # the settings that turn a manifest into classes and groups
    file_columns: list[str]
    # Digests, since the file travels with the model.
    rows: list[str]  # only where there are no clips to go by
    groups: list[str]
    clips: list[str]
    detects_events: bool = False

    @classmethod
    def of(cls, graph: Graph, layout: Layout, store: Store | None = None) -> Self:
        corpus = layout.corpus
        parts = corpus.parts if corpus.settings.split and corpus.parts else None
        rows = [row for row in range(len(corpus.labels)) if not parts or parts[row] != "test"]
        listed = [
            s.call.given["clips"] for s in graph.behind(layout.datasets.values()) if s.extractor
        ]
        return cls(
            corpus.settings.model_dump(
                mode="json", include={"label", "raters", "group", "classes", "drop"}
            ),
            corpus.file_columns,
            [] if listed else sorted(map(row_marks(corpus).__getitem__, rows)),
            sorted({mark(spelling(corpus.groups[row])) for row in rows}) if corpus.groups else [],
            sorted({clips[row] for clips in listed for row in rows} - {None}),
            isinstance(corpus, Recordings),
        )

    @classmethod
    def behind(cls, model: Model) -> Self:
        try:
            return cls(**json.loads(model.read(FILE)))
        except (ValueError, TypeError):
            raise InputError(f"The model's {FILE} is missing or damaged. Copy it again.") from None

    def files(self) -> dict[str, bytes]:
        return {FILE: json.dumps(asdict(self)).encode()}

    def private_files(self) -> dict[str, bytes]:
        return {}


def mark(name: str) -> str:
    return digests.of_json(name)[:16]


def row_marks(corpus: Corpus) -> list[str]:
    """Of each sample's id and group or, where ids are only row numbers, of its cells."""
    manifest = corpus.manifest
    if not manifest.has("id"):
        return [mark(repr(cells)) for cells in manifest.rows.sort_index(axis=1).to_numpy().tolist()]
    groups = corpus.groups or [""] * len(manifest.ids)
    return [mark(f"{name} {spelling(g)}") for name, g in zip(manifest.ids, groups, strict=True)]
