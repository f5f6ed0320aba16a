"""Where the model goes wrong: between which classes, and on which samples."""

from collections.abc import Iterator

import numpy as np

from paretofuse.report.charts import matrix_chart
from paretofuse.report.content import (
    Section,
    Table,
    as_percent,
    as_text,
    capital,
    counted,
    tabulate,
)
from paretofuse.report.result import Result
from paretofuse.report.verdicts import best_of_each_modality
from paretofuse.values import NO_LABEL, Ints

WORST = 15


def confusion_section(result: Result) -> Section:
    classes, counts = result.samples.classes, result.confusion.to_numpy()
    text = ["A row is a true class, and a cell is as dark as its share of that row."]
    shares = counts * ~np.eye(len(classes), dtype=bool) / counts.sum(axis=1, keepdims=True).clip(1)
    if shares.any():
        true, called = np.unravel_index(shares.argmax(), shares.shape)
        text[0] += (
            f" The likeliest mistake is to take “{classes[true]}” for “{classes[called]}”: "
            f"{counts[true, called]:,} times in {counts[true].sum():,}."
        )
    pairs = list(zip(classes, counts.tolist(), strict=True))
    headings = [f"predicted_{name}" for name in classes]
    table = Table(
        ["True class, predicted as", *classes],
        [[name, *map(str, row)] for name, row in pairs],
        "confusion-matrix",
        [{"truth": name} | dict(zip(headings, row, strict=True)) for name, row in pairs],
        folded=True,
    )
    figure = matrix_chart("confusion-matrix", "Confusion matrix", classes, counts)
    return Section("Confusion matrix", "confusion-matrix", text, [figure], table)


def error_sections(result: Result) -> Iterator[Section]:
    text, table = _longest(result) if result.bundle.detector else _surest(result)
    if table.rows:
        yield Section("The worst errors", "errors", [text], table=table)


def _surest(result: Result) -> tuple[str, Table]:
    tested, by_group = result.headline, result.plan.layout.unit == "group"
    truth = result.samples.labels[tested.rows]
    wrong = np.flatnonzero((tested.predicted != truth) & (tested.predicted != NO_LABEL))
    if by_group:
        wrong = wrong[~result.predictions["group"].iloc[wrong].duplicated()]
    called, true = (tested.proba[wrong, each[wrong]] for each in (tested.predicted, truth))
    order = np.argsort(true - called, kind="stable")[:WORST]
    has_groups = result.plan.layout.corpus.groups is not None
    names = ["group"] if by_group else ["id", "group"] if has_groups else ["id"]
    worst = result.predictions.iloc[wrong[order]][[*names, "truth", "predicted"]]
    titles = {"id": "Sample", "group": capital(result.group_noun)}
    titles |= {"truth": "True class", "predicted": "Taken for"}
    columns = {titles[key]: as_text(key) for key in worst}
    text = (
        f"{_some_of(len(worst), len(wrong), 'error')}, the most confident first. "
        "A wrong label or a bad file often shows up here."
    )
    if best_of_each_modality(result):
        worst = worst.assign(right_alone=_right_alone(result, wrong[order]))
        columns["Right alone"] = as_text("right_alone")
        text += " “Right alone” names the modalities whose best system had the true class."
    left = len(columns)
    columns |= {"p(taken) %": as_percent("p_predicted"), "p(true) %": as_percent("p_truth")}
    records = worst.assign(p_predicted=called[order], p_truth=true[order]).to_dict("records")
    return text, tabulate("worst-errors", records, columns, left=left)


def _right_alone(result: Result, places: Ints) -> list[str]:
    rivals, truth = best_of_each_modality(result), result.samples.labels[result.headline.rows]
    return [
        ", ".join(str(r.modality) for r in rivals if r.evaluation.predicted[place] == truth[place])
        for place in places
    ]


def _longest(result: Result) -> tuple[str, Table]:
    wrong = result.predictions.query("truth != predicted")
    worst = wrong.assign(seconds=(wrong["end"] - wrong["start"]).round(6)).nlargest(
        WORST, "seconds"
    )
    columns = {
        "Recording": as_text("id"),
        "True class": as_text("truth"),
        "Taken for": as_text("predicted"),
        "From second": lambda record: f"{record['start']:.2f}",
        "Seconds": lambda record: f"{record['seconds']:.2f}",
    }
    text = f"{_some_of(len(worst), len(wrong), 'wrong interval')}, the longest first."
    return text, tabulate("worst-errors", worst.to_dict("records"), columns, left=3)


def _some_of(shown: int, total: int, noun: str) -> str:
    return f"{shown} of the model's " * (shown < total) + counted(total, noun)
