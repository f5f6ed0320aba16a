"""The sections on scores, which the page, the Prefect artifacts and the terminal all draw on."""

from collections.abc import Iterable, Iterator
from typing import Any

from paretofuse.report import verdicts
from paretofuse.report.charts import Line, Row, line_chart, row_chart
from paretofuse.report.content import (
    METRIC_NAMES,
    Figure,
    Section,
    Table,
    as_percent,
    as_text,
    capital,
    interval,
    percent,
    points,
    tabulate,
)
from paretofuse.report.fields import by_class, flat_fields
from paretofuse.report.result import Result

MOST_GROUPS_NAMED = 30  # in a figure

Scored = Iterable[tuple[str, dict[str, Any]]]


def answer_section(result: Result) -> Section:
    text = [verdicts.answer(result), *verdicts.verdicts(result)]
    return Section("The answer", "scores", text, notes=result.notices, role="answer")


def score_section(result: Result) -> Section:
    text = [
        f"Scored on {result.protocol}. UAR is the mean of the classes' recalls, so a rare class "
        "counts as much as a common one.",
    ]
    if result.baseline:
        text.append(
            "The baseline recipe is logistic regression on each modality, with the product rule."
        )
    if len(list(main_systems(result))) < len(result.systems):
        text.append("The figure shows each modality by its best system, and the table has all.")
    figure = score_chart(result, "scores", main_systems(result), first_is_ours=True)
    return Section("Scores", "scores", [" ".join(text)], [figure], score_table(result))


def score_table(result: Result) -> Table:
    systems = [(name, system.scores) for name, system in result.systems.items()]
    return scores_in_rows("System", systems, "scores")


def main_systems(result: Result) -> Scored:
    """Where several modalities are compared, each only by its best system."""
    best = {rival.name for rival in verdicts.best_of_each_modality(result)}
    lesser = {rival.name for rival in result.rivals if best and rival.modality} - best
    return [(name, each.scores) for name, each in result.systems.items() if name not in lesser]


def scores_in_rows(title: str, systems: Scored, name: str = "") -> Table:
    systems = list(systems)
    rows = [
        [label, percent(s["uar"]), interval(s["uar_interval"]), percent(s["accuracy"])]
        for label, s in systems
    ]
    records = [{title.lower().replace(" ", "_"): label} | flat_fields(s) for label, s in systems]
    return Table([title, "UAR %", "95% interval", "Accuracy %"], rows, name, records)


def score_chart(result: Result, name: str, systems: Scored, first_is_ours: bool = False) -> Figure:
    rows = []
    for place, (label, scores) in enumerate(systems):
        score, bounds = scores[result.metric], scores[f"{result.metric}_interval"]
        ours = first_is_ours and not place
        rows.append(Row(label, 100 * score, percent(score), _in_percent(bounds), ours, ours))
    axis = f"Held-out {METRIC_NAMES[result.metric]} %, with its 95% interval"
    return row_chart(name, axis, rows, (100 * verdicts.chance(result), "guessing"))


def fusion_sections(result: Result) -> Iterator[Section]:
    best = verdicts.best_of_each_modality(result)
    if not (rivals := best + ([result.baseline] if result.baseline else [])):
        return
    name = METRIC_NAMES[result.metric]
    unit = result.group_noun if result.samples.groups is not None else "sample"
    how = (
        f"Each difference is paired, {unit} by {unit}, so it can be clear where the scores' own "
        "intervals overlap. An interval that includes zero leaves the question open."
    )
    if best:
        how += " Each modality is shown by its best system, picked in hindsight, which favours it."
    if best and result.absent:
        how += " Alone, a modality gets every sample wrong that lacks it."
    rows = [
        Row(r.name, 100 * r.difference, points(r.difference), _in_percent(r.bounds), True)
        for r in rivals
    ]
    axis = f"The model's lead in points of {name}, with its 95% interval"
    yield Section(
        "Did fusion help?" if best else "Is it better than the baseline?",
        "scores",
        [verdicts.fusion_verdict(result) or verdicts.baseline_verdict(result) or "", how],
        [row_chart("differences", axis, rows, (0, "no difference"))],
        _difference_table(result),
    )


def _difference_table(result: Result) -> Table:
    records = [
        {"against": rival.name, "metric": result.metric, "difference": rival.difference}
        | dict(zip(("low", "high"), rival.bounds or (None, None), strict=True))
        for rival in result.rivals
    ]
    rows = [
        [r.name, points(r.difference), verdicts.signed_interval(r.bounds)] for r in result.rivals
    ]
    return Table(["Against", "Lead in points", "95% interval"], rows, "differences", records)


def class_section(classes: list[str], scores: dict[str, Any]) -> Section:
    records = [{"class": name} | own for name, own in by_class(classes, scores).items()]
    text = (
        f"The mean AUC is {percent(scores['auc'])}%. The calibration error is "
        f"{percent(scores['calibration_error'])} points: the highest probability is that far, on "
        "average, from how often it is right."
    )
    columns = {
        "Class": as_text("class"),
        "Precision %": as_percent("precision"),
        "Recall %": as_percent("recall"),
        "AUC %": as_percent("auc"),
    }
    table = tabulate("scores-by-class", records, columns)
    return Section("Scores by class", "confusion-matrix", [text], table=table, role="minor")


def group_sections(result: Result) -> Iterator[Section]:
    """A group that is one decision is simply right or wrong, and the errors list the wrong."""
    if len(result.by_group) < 2 or result.plan.layout.unit == "group":
        return
    noun, metric, name = result.group_noun, result.metric, METRIC_NAMES[result.metric]
    ranked = result.by_group.sort_values(metric, kind="stable")
    records, scores = ranked.to_dict("records"), ranked[metric]
    text = (
        f"{capital(name)} runs from {scores.min():.1%} ({records[0]['group']}) to "
        f"{scores.max():.1%} ({records[-1]['group']}), and the median is {scores.median():.1%}."
    )
    if metric == "uar":
        text += f" Each {noun}'s UAR is over the classes that occur there."
    if len(records) <= MOST_GROUPS_NAMED:
        rows = [Row(r["group"], 100 * r[metric], percent(r[metric]), strong=True) for r in records]
        pooled = 100 * result.headline.scores[metric], "all together"
        figure = row_chart("scores-by-group", f"Held-out {name} %", rows, pooled)
    else:
        line = Line(name, range(1, len(records) + 1), (100 * scores).tolist())
        axes = f"{capital(noun)}s, from worst to best", f"Held-out {name} %"
        figure = line_chart("scores-by-group", f"{capital(name)} of each {noun}", axes, [line])
    columns = {
        capital(noun): as_text("group"),
        "Frames" if result.bundle.detector else "Samples": as_text("samples"),
        "UAR %": as_percent("uar"),
        "Accuracy %": as_percent("accuracy"),
    }
    table = tabulate("scores-by-group", records, columns)
    yield Section(f"Scores by {noun}", None, [text], [figure], table)


def left_out_sections(problems: dict[str, str]) -> list[Section]:
    records = [{"id": name, "problem": problem} for name, problem in sorted(problems.items())]
    columns = {"Sample": as_text("id"), "What is wrong with its file": as_text("problem")}
    table = tabulate("left-out", records, columns, left=2)
    return [Section("Samples left out", "left-out", table=table)] if problems else []


def _in_percent(bounds: list[float] | None) -> list[float] | None:
    return bounds and [100 * bound for bound in bounds]
