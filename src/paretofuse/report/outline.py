"""A report's sections, in the order in which a reader asks for them."""

from collections.abc import Iterator, Sequence
from importlib.metadata import PackageNotFoundError, metadata

from paretofuse.engine.progress import duration
from paretofuse.model.bundle import feature_counts
from paretofuse.report import score_sections, search_sections
from paretofuse.report.card import column_section
from paretofuse.report.charts import Row, row_chart
from paretofuse.report.content import Section, as_text, tabulate
from paretofuse.report.methods import methods
from paretofuse.report.sweep_sections import sweep_sections
from paretofuse.report.target_report import target_report
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult
from paretofuse.results.work import StepTime

MAX_STEPS_DRAWN = 12


def outline(result: Result) -> list[Section]:
    """Return all the sections of a result's report, in order."""
    report = target_report(result)
    return [
        score_sections.answer_section(result),
        *report.lead_sections(),
        score_sections.score_section(result),
        *score_sections.fusion_sections(result),
        *search_sections.missing_modality_sections(result),
        *(sweep_sections(result) if isinstance(result, SweepResult) else ()),
        report.overview_section(),
        report.breakdown_section(),
        *score_sections.group_sections(result),
        *search_sections.front_sections(result),
        *search_sections.choice_sections(result),
        column_section(result),
        *score_sections.error_sections(result),
        *score_sections.left_out_sections(result.plan.layout.corpus.left_out),
        *time_sections(result.times),
        Section("Methods", "methods", [methods(result)], role="quote"),
        _model(result),
        software_section(result),
    ]


def time_sections(times: Sequence[StepTime]) -> Iterator[Section]:
    """Yield the section on the time that each step took, if any is known."""
    if not times:
        return
    ranked = sorted(times, key=lambda time: time.seconds, reverse=True)
    now, earlier = sum(t.seconds_now for t in times), sum(t.seconds_earlier for t in times)
    cached = sum(time.cached for time in times)
    text = []
    if computed := sum(time.stages for time in times) - cached:
        text.append(f"This run computed {computed:,} stages in {_format_seconds(now)}.")
    if cached:
        which = "more" if computed else "stages"
        text.append(
            f"The cache gave {cached:,} {which}, which once took {_format_seconds(earlier)}."
        )
    text.append(
        "Times are summed over stages that ran side by side, and a worker's first stages include "
        "loading its libraries."
    )
    if any(time.estimated for time in times):
        text.append("≈ marks a time scaled up from some of a step's stages.")
    # A wholly cached run shows the same figure as the run before it, which is then not drawn again.
    rows = [
        Row(
            t.step + (_origin(t) if computed else ""),
            t.seconds,
            _time_cell(t.seconds, t.estimated, t.stages),
            strong=t.cached < t.stages or not computed,
        )
        for t in ranked[:MAX_STEPS_DRAWN]
    ]
    columns = {title: as_text(title.lower()) for title in ("Step", "Stages", "Cached")}
    if computed:
        columns["In this run"] = lambda r: _time_cell(
            r["seconds_now"], r["estimated"], r["stages"] - r["cached"]
        )
    if cached or earlier:
        columns["When computed"] = lambda r: _time_cell(
            r["seconds_earlier"], r["estimated"], r["cached"]
        )
    table = tabulate("times", [time._asdict() for time in ranked], columns)
    figure = row_chart("times", "Seconds of the longest steps", rows, bars=True)
    yield Section("Where the time went", None, [" ".join(text)], [figure], table)


def _origin(time: StepTime) -> str:
    return " (cached)" if time.cached == time.stages else " (partly cached)" * bool(time.cached)


def _time_cell(seconds: float, estimated: bool, n_stages: int) -> str:
    if estimated and not seconds:
        return "unknown" if n_stages else ""
    return "≈" * estimated + _format_seconds(seconds) if seconds or n_stages else ""


def _format_seconds(seconds: float) -> str:
    if seconds >= 10:
        return duration(seconds)
    return f"{seconds:.2f} s" if seconds > 0.005 else "<0.01 s"


def software_section(result: Result) -> Section:
    """Return the section on the versions and licences of the libraries."""
    records = [
        {"library": name, "version": version, "licence": stated_licence(name)}
        for name, version in result.work.versions.items()
    ]
    columns = {key.capitalize(): as_text(key) for key in ("library", "version", "licence")}
    text = ["The libraries that decide the results, with the licence that each package states."]
    table, notes = tabulate("software", records, columns, left=3), result.work.licences
    return Section("Versions and licences", "methods", text, table=table, notes=notes, role="minor")


def _model(result: Result) -> Section:
    used, total = feature_counts(result.bundle)
    data = "the train split" if result.plan.experiment.corpus.split else "every sample"
    text = f"The folder model/ holds the model fitted on {data}, and its card, README.md."
    text += f" Its learners read {used:,} of {total:,} features." * bool(total)
    return Section("The saved model", "versions", [text, *result.publication.text], role="minor")


def stated_licence(distribution: str) -> str:
    """Return the licence that a package's metadata states.

    Its classifiers are ignored: openSMILE's say MIT, while its licence bars commercial products.
    """
    try:
        fields = metadata(distribution).json
    except PackageNotFoundError:  # an extra that only the workers have
        fields = {}
    stated = str(fields.get("license_expression") or fields.get("license", "")).strip()
    return stated if stated and "\n" not in stated else "see its licence file"
