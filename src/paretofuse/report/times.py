"""The time that each step took, as the store's records have it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from paretofuse.engine.graph import Key, Stage
from paretofuse.engine.progress import duration
from paretofuse.report.charts import Row, row_chart
from paretofuse.report.content import Section, as_text, tabulate
from paretofuse.store.artifacts import Record, Store

MOST_RECORDS_READ = 100  # of one step, for a sweep may have a million
MOST_DRAWN = 12


class StepTime(NamedTuple):
    step: str
    stages: int
    cached: int
    seconds_now: float
    seconds_earlier: float  # what the cached stages took when they were computed
    estimated: bool  # scaled up from those records that were read

    @property
    def seconds(self) -> float:
        return self.seconds_now + self.seconds_earlier


def step_times(
    store: Store, stages: list[Stage], computed: set[Key], flow_run: str | None
) -> list[StepTime]:
    steps = defaultdict(list)
    for stage in stages:
        steps[stage.step].append(stage.key)
    # A dataset's own record times only the joining of its shards.
    datasets = store.records(stage.key for stage in stages if stage.extractor)
    parts = {step: _with_shards(keys, datasets) for step, keys in steps.items()}
    records = store.records(key for keys in parts.values() for key in _sample(keys))
    found = []
    for step, keys in parts.items():
        timed = [records[key] for key in _sample(keys) if "seconds" in records.get(key, ())]
        scale = len(keys) / max(len(timed), 1)
        now = scale * sum(each["seconds"] for each in timed if each["flow_run"] == flow_run)
        earlier = scale * sum(each["seconds"] for each in timed if each["flow_run"] != flow_run)
        cached = sum(key not in computed for key in steps[step])
        found.append(StepTime(step, len(steps[step]), cached, now, earlier, len(timed) < len(keys)))
    return found


def _with_shards(keys: list[Key], datasets: dict[Key, Record]) -> list[Key]:
    shards = (shard for key in keys if key in datasets for shard in datasets[key]["needs"])
    return [*keys, *dict.fromkeys(shards)]


def _sample(keys: list[Key]) -> list[Key]:
    return keys[:: 1 + (len(keys) - 1) // MOST_RECORDS_READ]


def time_sections(times: list[StepTime]) -> Iterator[Section]:
    if not times:
        return
    ranked = sorted(times, key=lambda each: each.seconds, reverse=True)
    now, earlier = sum(t.seconds_now for t in times), sum(t.seconds_earlier for t in times)
    cached = sum(each.cached for each in times)
    text = []
    if computed := sum(each.stages for each in times) - cached:
        text.append(f"This run computed {computed:,} stages in {_short(now)}.")
    if cached:
        which = "more" if computed else "stages"
        text.append(f"The cache gave {cached:,} {which}, which once took {_short(earlier)}.")
    text.append(
        "Times are summed over stages that ran side by side, and a worker's first stages include "
        "loading its libraries."
    )
    if any(each.estimated for each in times):
        text.append("≈ marks a time scaled up from some of a step's stages.")
    rows = [
        Row(
            t.step + _origin(t),
            t.seconds,
            _shown(t.seconds, t.estimated, t.stages),
            strong=t.cached < t.stages,
        )
        for t in ranked[:MOST_DRAWN]
    ]
    columns = {title: as_text(title.lower()) for title in ("Step", "Stages", "Cached")}
    if computed:
        columns["In this run"] = lambda r: _shown(
            r["seconds_now"], r["estimated"], r["stages"] - r["cached"]
        )
    if cached or earlier:
        columns["When computed"] = lambda r: _shown(
            r["seconds_earlier"], r["estimated"], r["cached"]
        )
    table = tabulate("times", [each._asdict() for each in ranked], columns)
    figure = row_chart("times", "Seconds of the longest steps", rows, bars=True)
    yield Section("Where the time went", None, [" ".join(text)], [figure], table)


def _origin(time: StepTime) -> str:
    return " (cached)" if time.cached == time.stages else " (partly cached)" * bool(time.cached)


def _shown(seconds: float, estimated: bool, n_stages: int) -> str:
    if estimated and not seconds:
        return "unknown" if n_stages else ""
    return "≈" * estimated + _short(seconds) if seconds or n_stages else ""


def _short(seconds: float) -> str:
    if seconds >= 10:
        return duration(seconds)
    return f"{seconds:.2f} s" if seconds > 0.005 else "<0.01 s"
