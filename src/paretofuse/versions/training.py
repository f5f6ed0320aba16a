"""What a model was trained on, so that it is never judged on the same."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from paretofuse.experiment.graph import Graph
from paretofuse.experiment.layout import Layout
from paretofuse.store.history import Version

FILE = "training.json"


@dataclass(frozen=True)
class Training:
    corpus: dict[str, Any]  # the settings that turn a manifest into classes and groups
    file_columns: list[str]
    ids: list[str]
    groups: list[str]
    clips: list[str]  # content digests

    @classmethod
    def of(cls, graph: Graph, layout: Layout) -> Self:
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
            [corpus.manifest.ids[row] for row in rows],
            sorted({corpus.groups[row] for row in rows}) if corpus.groups else [],
            sorted({clips[row] for clips in listed for row in rows} - {None}),
        )

    @classmethod
    def behind(cls, model: Version) -> Self:
        return cls(**json.loads(model.read(FILE)))

    def files(self) -> dict[str, bytes]:
        return {FILE: json.dumps(asdict(self)).encode()}
