"""What went into a result: its stages, licences and versions."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Self

from paretofuse.engine.graph import Key, Stage


@dataclass(frozen=True)
class Work:
    stages_computed: int
    stages_cached: int
    clips_extracted: int
    licences: list[str]
    versions: dict[str, str]

    @classmethod
    def of(cls, stages: list[Stage], computed: set[Key], clips_extracted: int) -> Self:
        calls = (call for s in stages for call in (s.call, s.fitness, s.extractor) if call)
        versions = {name: v for call in calls for name, v in call.code.versions.items()}
        return cls(
            len(computed),
            sum(stage.key not in computed for stage in stages),
            clips_extracted,
            sorted({note for stage in stages for note in stage.licences}),
            {"paretofuse": version("paretofuse"), **dict(sorted(versions.items()))},
        )
