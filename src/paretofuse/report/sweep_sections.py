"""The sections that only a sweep's report has."""

from collections.abc import Iterator

import pandas as pd

from paretofuse.experiment.space import describe
from paretofuse.report.charts import Line, Row, line_chart, row_chart
from paretofuse.report.content import Section, Table, percent
from paretofuse.report.score_sections import flat_fields, score_cells
from paretofuse.results.sweep import SweepResult, format_cell, format_value

LEADERS = 20
MAX_LEVELS, BINS = 20, 6  # a numeric key with more values than that is shown in bins
PAPER_KEYS = ["use", "fusion.rule", "search.algorithm"]


def sweep_sections(result: SweepResult) -> Iterator[Section]:
    """Yield the leaderboard, each fold's choice, and the effect of each swept key."""
    yield leaderboard(result)
    yield _choices(result)
    if len(result.by_cell_group) > 1:
        yield _problems(result)
    scored = result.cells.dropna(subset=[result.metric])
    if varied := [key for key in result.swept_keys if scored[key].nunique() > 1]:
        yield _effects(result, scored, varied)
    others = [key for key in result.swept_keys if key not in PAPER_KEYS]
    if len(others) == 1 and set(PAPER_KEYS) < set(result.swept_keys):
        yield from _paper_figures(result, scored, others[0])


def leaderboard(result: SweepResult, most: int = LEADERS) -> Section:
    """Return the section on the best cells by inner score."""
    name, leaders = result.metric_label, result.ranked.head(most)
    columns = {f"Inner {name} %": f"inner_{result.metric}"}
    if result.hindsight:
        columns[f"Outer {name} %"] = result.metric
    rows = [
        [
            *(format_value(row[key]) for key in result.swept_keys),
            *(percent(row[c]) for c in columns.values()),
        ]
        for row in leaders.to_dict("records")
    ]
    text = [
        f"The best {len(leaders)} of {len(result.ranked)} cells by inner {name}, which is what "
        "chooses. Inner scores are optimistic, and so is picking a row by its outer score."
    ]
    notes = [hindsight_note(result)] if result.hindsight else []
    records = result.ranked[[*result.swept_keys, *columns.values()]].to_dict("records")
    header = [*_headings(result.swept_keys), *columns]
    table = Table(header, rows, "leaderboard", records, len(result.swept_keys))
    return Section("Leaderboard", "leaderboard", text, table=table, notes=notes)


def hindsight_note(result: SweepResult) -> str:
    """Name the cell with the best outer score, and warn against reporting that score."""
    assert result.hindsight
    cell, score = format_cell(result.hindsight["cell"]), result.hindsight[result.metric]
    return (
        f"Chosen with hindsight, on the test speakers themselves: {cell} reaches {score:.1%} "
        f"{result.metric_label}. That is not a score to report."
    )


def _choices(result: SweepResult) -> Section:
    choices = result.choices | {"final model": result.winner}
    rows = [[fold, *_cells(values)] for fold, values in choices.items()]
    records = [{"fold": fold} | _described(values) for fold, values in choices.items()]
    text = (
        f"{len(result.comparable_folds)} of {len(result.choices)} outer folds chose the final "
        "model's cell. The headline scores each fold's own choice."
    )
    table = Table(
        ["Fold", *_headings(result.swept_keys)], rows, "cells-chosen", records, len(rows[0])
    )
    return Section("What each fold chose", "leaderboard", [text], table=table, role="minor")


def _problems(result: SweepResult) -> Section:
    rows = [
        [*_cells(s.winner), *score_cells(s.evaluation.scores).values()]
        for s in result.by_cell_group
    ]
    text = ["Each problem's winner, and the held-out score of choosing among that problem's cells."]
    records = [
        _described(s.winner) | flat_fields(s.evaluation.scores) for s in result.by_cell_group
    ]
    header = [*_headings(result.swept_keys), *score_cells(result.evaluation.scores)]
    table = Table(header, rows, "problems", records, len(result.swept_keys))
    return Section("Scores by problem", "leaderboard", text, table=table, role="minor")


def _effects(result: SweepResult, scored: pd.DataFrame, keys: list[str]) -> Section:
    name = result.metric_label
    records = [
        {"key": key, "value": level, **row}
        for key in keys
        for level, row in _effect(scored, key, result.metric).to_dict("index").items()
    ]
    headings = dict(zip(keys, _headings(keys), strict=True))
    labels = [f"{headings[r['key']]} = {r['value']}" for r in records]
    rows, dots = [], []
    for label, r in zip(labels, records, strict=True):
        rows.append([label, str(r["cells"]), percent(r["inner"]), percent(r["mean"])])
        span = [100 * r["worst"], 100 * r["best"]]
        dots.append(Row(label, 100 * r["mean"], percent(r["mean"]), span, strong=True))
    text = [f"The mean outer {name} of the cells with each value, from their worst to their best."]
    header = ["Value", "Cells", f"Inner {name} %", f"Outer {name} %"]
    table = Table(header, rows, "effects", records)
    figure = row_chart("effects", f"Outer {name} %", dots)
    return Section("Each key's effect", "effects", text, [figure], table)


def _effect(scored: pd.DataFrame, key: str, metric: str) -> pd.DataFrame:
    ordered = scored.sort_values(key) if scored[key].dtype.kind in "if" else scored
    return ordered.groupby(_value_labels(ordered[key]), sort=False).agg(
        cells=(metric, "size"),
        inner=(f"inner_{metric}", "mean"),
        mean=(metric, "mean"),
        worst=(metric, "min"),
        best=(metric, "max"),
    )


def _value_labels(values: pd.Series) -> pd.Series:
    if values.nunique() <= MAX_LEVELS:
        return values.map(format_value)
    if values.dtype.kind not in "if":
        return values.where(values.isin(values.unique()[:MAX_LEVELS]), "others").map(format_value)
    bins = values.groupby(pd.qcut(values, BINS, duplicates="drop"), observed=True)
    lowest, highest = (bins.transform(end).map(format_value) for end in ("min", "max"))
    return lowest + " to " + highest


def _paper_figures(result: SweepResult, scored: pd.DataFrame, across: str) -> Iterator[Section]:
    """The paper's view of its grid: for each set of inputs and rule, a line for each algorithm."""
    inputs, panels, lines = PAPER_KEYS
    name, places = result.metric_label, list(scored[across].unique())
    scored = scored.assign(x=scored[across].map(places.index), y=100 * scored[result.metric])
    for number, (value, cells) in enumerate(scored.groupby(inputs, sort=False), start=1):
        figures = [
            line_chart(
                f"grid-{number}-{rule}",
                f"{value}, {rule} rule",
                (across, f"Outer {name} %"),
                [
                    Line(str(label), series["x"].tolist(), series["y"].tolist())
                    for label, series in panel.sort_values("x").groupby(lines)
                ],
                categories=[format_value(place) for place in places],
                covers=[scored["y"].min(), scored["y"].max()],
            )
            for rule, panel in cells.groupby(panels, sort=False)
        ]
        yield Section(f"Outer {name} with {value}", "figures", figures=figures, role="minor")


def _headings(keys: list[str]) -> list[str]:
    """A key's last word is enough if no other key has it; the Prefect UI has little room."""
    words = [key.rpartition(".")[2] for key in keys]
    return [word if words.count(word) == 1 else key for key, word in zip(keys, words, strict=True)]


def _described(values: dict[str, object]) -> dict[str, object]:
    return {key: describe(value) for key, value in values.items()}


def _cells(values: dict[str, object]) -> list[str]:
    return [format_value(value) for value in _described(values).values()]
