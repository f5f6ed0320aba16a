"""What went into a result, how long it took, and what was published of it."""

from collections import defaultdict
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import NamedTuple, Self

from paretofuse.engine.graph import Key, Stage
from paretofuse.store.artifacts import Record, Store

MAX_RECORDS_READ = 100  # of one step, for a sweep may have a million


@dataclass(frozen=True)
class Publication:
    """What a run's artifacts are called in the store."""

    versions: dict[str, int] = field(default_factory=dict)  # by name
    promoted: bool = False
    text: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Work:
    """The stages behind a result, with the licences and library versions that they involve."""

    stages_computed: int
    stages_cached: int
    clips_extracted: int
    licences: list[str]
    versions: dict[str, str]

    @classmethod
    def of(cls, stages: list[Stage], computed: set[Key], clips_extracted: int) -> Self:
        """Summarise these stages, of which this run computed those in `computed`."""
        calls = (call for s in stages for call in (s.call, s.fitness, s.extractor) if call)
        versions = {name: v for call in calls for name, v in call.code.versions.items()}
        return cls(
            len(computed),
            sum(stage.key not in computed for stage in stages),
            clips_extracted,
            sorted({note for stage in stages for note in stage.licences}),
            {"paretofuse": version("paretofuse"), **dict(sorted(versions.items()))},
        )


class StepTime(NamedTuple):
    """The time that all the stages of one step took, in this run and in earlier ones."""

    step: str
    stages: int
    cached: int
    seconds_now: float
    seconds_earlier: float  # what the cached stages took when they were computed
    estimated: bool  # scaled up from those records that were read

    @property
    def seconds(self) -> float:
        """The total time, including that of the cached stages."""
        return self.seconds_now + self.seconds_earlier


def step_times(
    store: Store, stages: list[Stage], computed: set[Key], flow_run: str | None
) -> list[StepTime]:
    """Return the time that each step took, as the store's records have it."""
    steps = defaultdict(list)
    for stage in stages:
        steps[stage.step].append(stage.key)
    # A dataset's own record times only the joining of its shards.
    datasets = store.records(stage.key for stage in stages if stage.extractor)
    parts = {step: _with_shards(keys, datasets) for step, keys in steps.items()}
    records = store.records(key for keys in parts.values() for key in _sample(keys))
    times = []
    for step, keys in parts.items():
        timed = [records[key] for key in _sample(keys) if "seconds" in records.get(key, ())]
        scale = len(keys) / max(len(timed), 1)
        now = scale * sum(r["seconds"] for r in timed if r["flow_run"] == flow_run)
        earlier = scale * sum(r["seconds"] for r in timed if r["flow_run"] != flow_run)
        cached = sum(key not in computed for key in steps[step])
        times.append(StepTime(step, len(steps[step]), cached, now, earlier, len(timed) < len(keys)))
    return times


def _with_shards(keys: list[Key], datasets: dict[Key, Record]) -> list[Key]:
    shards = (shard for key in keys if key in datasets for shard in datasets[key]["needs"])
    return [*keys, *dict.fromkeys(shards)]


def _sample(keys: list[Key]) -> list[Key]:
    return keys[:: 1 + (len(keys) - 1) // MAX_RECORDS_READ]
