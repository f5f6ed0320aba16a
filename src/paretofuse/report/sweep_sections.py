"""The sections that only a sweep's report has."""

from collections.abc import Iterator

import pandas as pd

from paretofuse.experiment.space import describe
from paretofuse.report.content import Section, Table, interval, percent
from paretofuse.report.figures import effects_figure, grid_figure
from paretofuse.report.sweep_result import SweepResult, in_words, shorten

LEADERS = 20
MOST_LEVELS, BINS = 20, 6  # a numeric key with more values than that is shown in bins
PAPER_KEYS = ["use", "fusion.rule", "search.algorithm"]
METRIC_NAMES = {"uar": "UAR", "accuracy": "accuracy"}


def sweep_sections(result: SweepResult) -> Iterator[Section]:
    yield _leaderboard(result)
    choices = [[fold, *_cells(values)] for fold, values in result.choices.items()]
    choices.append(["final model", *_cells(result.winner)])
    yield Section(
        "What each fold chose", "leaderboard", table=Table(["", *_headings(result.keys)], choices)
    )
    if len(result.standings) > 1:
        yield _problems(result)
    scored = result.cells.dropna(subset=[result.metric])
    if varied := [key for key in result.keys if scored[key].nunique() > 1]:
        yield _effects(result, scored, varied)
    others = [key for key in result.keys if key not in PAPER_KEYS]
    if len(others) == 1 and set(PAPER_KEYS) < set(result.keys):
        yield from _paper_figures(result, scored, others[0])


def _leaderboard(result: SweepResult) -> Section:
    name, leaders = METRIC_NAMES[result.metric], result.ranked.head(LEADERS)
    columns = {f"Inner {name} %": f"inner_{result.metric}"}
    if result.hindsight:
        columns[f"Outer {name} %"] = result.metric
    rows = [
        [*(shorten(row[key]) for key in result.keys), *(percent(row[c]) for c in columns.values())]
        for row in leaders.to_dict("records")
    ]
    text = [
        f"The best {len(leaders)} of {len(result.ranked)} cells by inner {name}, which is what "
        "chooses. Inner scores are optimistic, and so is picking a row by its outer score."
    ]
    notes = [hindsight_note(result)] if result.hindsight else []
    table = Table([*_headings(result.keys), *columns], rows)
    return Section("Leaderboard", "leaderboard", text, table=table, notes=notes)


def hindsight_note(result: SweepResult) -> str:
    assert result.hindsight
    cell, score = in_words(result.hindsight["cell"]), result.hindsight[result.metric]
    return (
        f"Chosen with hindsight, on the test speakers themselves: {cell} reaches {score:.1%} "
        f"{METRIC_NAMES[result.metric]}. That is not a score to report."
    )


def _problems(result: SweepResult) -> Section:
    rows = [
        [*_cells(winner), percent(s["uar"]), interval(s["uar_interval"]), percent(s["accuracy"])]
        for winner, s in ((each.winner, each.evaluation.scores) for each in result.standings)
    ]
    text = ["Each problem's winner, and the held-out score of choosing among that problem's cells."]
    table = Table([*_headings(result.keys), "UAR %", "95% interval", "Accuracy %"], rows)
    return Section("Scores by problem", "leaderboard", text, table=table)


def _effects(result: SweepResult, scored: pd.DataFrame, keys: list[str]) -> Section:
    metric, name = result.metric, METRIC_NAMES[result.metric]
    effects = {key: _effect(scored, key, metric) for key in keys}
    rows = [
        [f"{key} = {level}", str(row["cells"]), percent(row["inner"]), percent(row["mean"])]
        for key, effect in effects.items()
        for level, row in effect.to_dict("index").items()
    ]
    text = [f"The mean outer {name} of the cells with each value, from their worst to their best."]
    table = Table(["", "Cells", f"Inner {name} %", f"Outer {name} %"], rows)
    return Section("Each key's effect", "effects", text, effects_figure(effects, name), table)


def _effect(scored: pd.DataFrame, key: str, metric: str) -> pd.DataFrame:
    ordered = scored.sort_values(key) if scored[key].dtype.kind in "if" else scored
    return ordered.groupby(_levels(ordered[key]), sort=False).agg(
        cells=(metric, "size"),
        inner=(f"inner_{metric}", "mean"),
        mean=(metric, "mean"),
        worst=(metric, "min"),
        best=(metric, "max"),
    )


def _levels(values: pd.Series) -> pd.Series:
    if values.nunique() <= MOST_LEVELS:
        return values.map(shorten)
    if values.dtype.kind not in "if":
        return values.where(values.isin(values.unique()[:MOST_LEVELS]), "others").map(shorten)
    bins = values.groupby(pd.qcut(values, BINS, duplicates="drop"), observed=True)
    return bins.transform("min").map(shorten) + " to " + bins.transform("max").map(shorten)


def _paper_figures(result: SweepResult, scored: pd.DataFrame, across: str) -> Iterator[Section]:
    """The paper's view of its grid: a figure for each set of inputs."""
    inputs, panels, lines = PAPER_KEYS
    name, limits = METRIC_NAMES[result.metric], scored[result.metric].agg(["min", "max"])
    for value, cells in scored.groupby(inputs, sort=False):
        image = grid_figure(cells, result.metric, name, panels, lines, across, limits.tolist())
        yield Section(f"Outer {name} with {value}", "figures", image=image)


def _headings(keys: list[str]) -> list[str]:
    """A key's last word is enough if no other key has it; the Prefect UI has little room."""
    words = [key.rpartition(".")[2] for key in keys]
    return [word if words.count(word) == 1 else key for key, word in zip(keys, words, strict=True)]


def _cells(values: dict[str, object]) -> list[str]:
    return [shorten(describe(value)) for value in values.values()]
