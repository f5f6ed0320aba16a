"""The section on the time that each step took."""

from collections.abc import Iterator, Sequence

from paretofuse.engine.progress import duration
from paretofuse.report.charts import Row, row_chart
from paretofuse.report.content import Section, as_text, tabulate
from paretofuse.results.work import StepTime

MOST_DRAWN = 12


def time_sections(times: Sequence[StepTime]) -> Iterator[Section]:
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
    # A wholly cached run shows the same figure as the run before it, which is then not drawn again.
    rows = [
        Row(
            t.step + (_origin(t) if computed else ""),
            t.seconds,
            _shown(t.seconds, t.estimated, t.stages),
            strong=t.cached < t.stages or not computed,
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
