"""The verdicts and sections on scores, for the page, the Prefect artifacts and the terminal."""

from collections.abc import Iterable, Iterator
from typing import Any

from paretofuse.errors import counted
from paretofuse.report.charts import Line, Row, line_chart, row_chart
from paretofuse.report.content import (
    Figure,
    Section,
    Table,
    as_percent,
    as_text,
    interval,
    percent,
    signed_points,
    tabulate,
    upper_first,
)
from paretofuse.report.target_report import target_report
from paretofuse.results.result import Comparison, Result, best_of_each_modality
from paretofuse.targets.catalog import SCORE_FIELDS
from paretofuse.targets.metrics import METRICS, UAR

MAX_GROUPS_NAMED = 30  # in a figure

LabelledScores = Iterable[tuple[str, dict[str, Any]]]


def answer(result: Result) -> str:
    """Return the sentence with which the report opens."""
    report = target_report(result)
    tested = (
        f"On {counted(len(result.by_group), result.group_noun)} that it had never seen"
        if result.plan.experiment.corpus.group_column
        else f"On held-out {report.held_out}, perhaps of speakers that it had trained on"
    )
    return f"{tested}, {report.claim()}"


def fusion_verdict(result: Result) -> str | None:
    """Say whether fusion helped, which it did only if the model beats every unimodal system."""
    if not (comparisons := best_of_each_modality(result.comparisons)):
        return None
    best = comparisons[0]
    gap = f"against the best single modality, {best.modality}, {_gap(result, best)}"
    if all(_sign(c) > 0 for c in result.comparisons if c.modality):
        if result.has_unimodal_comparison:
            return f"Fusion helped: {gap}."
        return f"Fusion, or else the choice of learners, helped: {gap}."
    if _sign(best) < 0:
        return f"Fusion did not help: {gap}."
    doubt = " Its lead over another single-modality system is in doubt." * (_sign(best) > 0)
    return f"These data cannot tell whether fusion helped: {gap}.{doubt}"


def baseline_verdict(result: Result) -> str | None:
    """Say whether the model beats the baseline recipe, unless it is that recipe."""
    if not (baseline := result.baseline):
        return None
    verdict = {1: "it is better", 0: "these data cannot tell which is better", -1: "it is worse"}
    return f"Against the baseline recipe, {_gap(result, baseline)}, so {verdict[_sign(baseline)]}."


def chance_verdict(result: Result) -> str | None:
    """Return a warning if the score's interval does not lie above chance."""
    scores, metric = result.evaluation.scores, result.metric
    lowest, _ = scores[f"{metric}_interval"] or (scores[metric], None)
    beats_chance = lowest > target_report(result).chance
    return None if beats_chance else "These data do not show that it beats guessing."


def verdicts(result: Result) -> list[str]:
    """Return the verdicts that apply: on chance, on fusion and on the baseline."""
    sentences = chance_verdict(result), fusion_verdict(result), baseline_verdict(result)
    return list(filter(None, sentences))


def _sign(comparison: Comparison) -> int:
    """Return 1 or -1 if the whole interval of the difference lies on that side of 0, else 0."""
    low, high = comparison.bounds or (0, 0)
    return int(low > 0) - int(high < 0)


def _gap(result: Result, other: Comparison) -> str:
    within = (
        f"95% interval {interval(other.bounds, signed_points)}"
        if other.bounds
        else f"one {result.group_noun} gives no interval"
    )
    name = target_report(result).metric_prefix + result.metric_label
    size, verb = (percent(abs(other.difference)), "loses" if other.difference < 0 else "gains")
    return f"the model {verb} {size} points of {name} ({within})"


def answer_section(result: Result) -> Section:
    """Return the opening section: the score, the verdicts and the notices."""
    text = [answer(result), *verdicts(result)]
    return Section("The answer", "scores", text, notes=result.notices, role="answer")


def score_section(result: Result) -> Section:
    """Return the section that shows the scores of all systems."""
    text = [
        f"Scored on {result.protocol}. UAR is the mean of the classes' recalls, so a rare class "
        "counts as much as a common one."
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
    """Return the table of all systems' scores."""
    systems = [(name, system.scores) for name, system in result.systems.items()]
    return systems_table("System", systems, "scores")


def main_systems(result: Result) -> LabelledScores:
    """Return the systems' scores, with each modality shown only by its best system."""
    best = {c.name for c in best_of_each_modality(result.comparisons)}
    lesser = {c.name for c in result.comparisons if best and c.modality} - best
    return [(name, each.scores) for name, each in result.systems.items() if name not in lesser]


def systems_table(title: str, systems: LabelledScores, name: str = "") -> Table:
    """Return a table with a row for each labelled system's scores."""
    systems = list(systems)
    rows = [[label, *score_cells(scores).values()] for label, scores in systems]
    records = [{title.lower().replace(" ", "_"): label} | flat_fields(s) for label, s in systems]
    return Table([title, *score_cells(systems[0][1])], rows, name, records)


def score_cells(scores: dict[str, Any]) -> dict[str, str]:
    """Return, by heading, each metric that the scores have, and the first one's interval."""
    first, *others = (metric for metric in METRICS.values() if metric.name in scores)
    return {
        f"{upper_first(first.label)} %": percent(scores[first.name]),
        "95% interval": interval(scores[f"{first.name}_interval"]),
        **{f"{upper_first(metric.label)} %": percent(scores[metric.name]) for metric in others},
    }


def flat_fields(scores: dict[str, Any]) -> dict[str, float | None]:
    """Return the scores that are numbers, with each end of an interval under its own name."""
    flat: dict[str, float | None] = {}
    for name in filter(scores.__contains__, SCORE_FIELDS):
        if name.endswith("interval"):
            ends = (name.replace("interval", end) for end in ("low", "high"))
            flat |= dict(zip(ends, scores[name] or (None, None), strict=True))
        elif not isinstance(scores[name], dict):
            flat[name] = scores[name]
    return flat


def score_chart(
    result: Result, name: str, systems: LabelledScores, first_is_ours: bool = False
) -> Figure:
    """Draw each system's score and interval, with a line at chance."""
    rows = []
    for place, (label, scores) in enumerate(systems):
        score, bounds = scores[result.metric], scores[f"{result.metric}_interval"]
        ours = first_is_ours and not place
        rows.append(Row(label, 100 * score, percent(score), _in_percent(bounds), ours, ours))
    axis = f"Held-out {result.metric_label} %, with its 95% interval"
    return row_chart(name, axis, rows, (100 * target_report(result).chance, "guessing"))


def fusion_sections(result: Result) -> Iterator[Section]:
    """Yield the section on the model's lead over each modality and the baseline, if any."""
    best = best_of_each_modality(result.comparisons)
    if not (comparisons := best + ([result.baseline] if result.baseline else [])):
        return
    name = result.metric_label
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
        Row(r.name, 100 * r.difference, signed_points(r.difference), _in_percent(r.bounds), True)
        for r in comparisons
    ]
    axis = f"The model's lead in points of {name}, with its 95% interval"
    yield Section(
        "Did fusion help?" if best else "Is it better than the baseline?",
        "scores",
        [fusion_verdict(result) or baseline_verdict(result) or "", how],
        [row_chart("differences", axis, rows, (0, "no difference"))],
        _difference_table(result),
    )


def _difference_table(result: Result) -> Table:
    rows, records = [], []
    for name, _, _, difference, bounds in result.comparisons:
        rows.append([name, signed_points(difference), interval(bounds, signed_points)])
        record = {"against": name, "metric": result.metric, "difference": difference}
        records.append(record | dict(zip(("low", "high"), bounds or (None, None), strict=True)))
    return Table(["Against", "Lead in points", "95% interval"], rows, "differences", records)


def group_sections(result: Result) -> Iterator[Section]:
    """Yield the section on each group's score, unless a group gets a single decision."""
    if len(result.by_group) < 2 or result.plan.layout.unit == "group":
        return
    noun, metric, name = result.group_noun, result.metric, result.metric_label
    ranked = result.by_group.sort_values(metric, kind="stable")
    records, scores = ranked.to_dict("records"), ranked[metric]
    text = (
        f"{upper_first(name)} runs from {scores.min():.1%} ({records[0]['group']}) to "
        f"{scores.max():.1%} ({records[-1]['group']}), and the median is {scores.median():.1%}."
    )
    if metric == UAR.name:
        text += f" Each {noun}'s UAR is over the classes that occur there."
    if len(records) <= MAX_GROUPS_NAMED:
        rows = [Row(r["group"], 100 * r[metric], percent(r[metric]), strong=True) for r in records]
        pooled = 100 * result.evaluation.scores[metric], "all together"
        figure = row_chart("scores-by-group", f"Held-out {name} %", rows, pooled)
    else:
        line = Line(name, range(1, len(records) + 1), (100 * scores).tolist())
        axes = f"{upper_first(noun)}s, from worst to best", f"Held-out {name} %"
        figure = line_chart("scores-by-group", f"{upper_first(name)} of each {noun}", axes, [line])
    columns = {
        upper_first(noun): as_text("group"),
        f"{upper_first(result.target.sample_noun)}s": as_text("samples"),
        **{f"{upper_first(m.label)} %": as_percent(m.name) for m in result.target.metrics},
    }
    table = tabulate("scores-by-group", records, columns)
    yield Section(f"Scores by {noun}", None, [text], [figure], table)


def error_sections(result: Result) -> Iterator[Section]:
    """Yield the section on the worst errors, if there are any."""
    text, table = target_report(result).worst_errors()
    if table.rows:
        yield Section("The worst errors", "errors", [text], table=table)


def left_out_sections(problems: dict[str, str]) -> list[Section]:
    """Return the section on samples with unusable files, given each one's problem by its id."""
    records = [{"id": name, "problem": problem} for name, problem in sorted(problems.items())]
    columns = {"Sample": as_text("id"), "What is wrong with its file": as_text("problem")}
    table = tabulate("left-out", records, columns, left=2)
    return [Section("Samples left out", "left-out", table=table)] if problems else []


def _in_percent(bounds: list[float] | None) -> list[float] | None:
    return bounds and [100 * bound for bound in bounds]
