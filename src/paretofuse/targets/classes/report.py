"""What a report says about classes: which are confused, and on which samples."""

from typing import Any

import numpy as np

from paretofuse.errors import counted
from paretofuse.report.charts import matrix_chart
from paretofuse.report.content import (
    Section,
    Table,
    as_percent,
    as_text,
    interval,
    percent,
    tabulate,
    upper_first,
)
from paretofuse.report.target_report import TargetReport
from paretofuse.results.result import Result, best_of_each_modality
from paretofuse.targets.classes.target import by_class
from paretofuse.targets.metrics import HIT_RATES
from paretofuse.values import NO_LABEL, Ints

MAX_ERRORS = 15


class ClassReport(TargetReport):
    """The report of a classifier."""

    limit = "It answers with one of its classes, even for input that belongs to none."

    @property
    def chance(self) -> float:
        return HIT_RATES[self.result.metric].chance(
            self.result.evaluation.scores["confusion"].sum(1)
        )

    def claim(self) -> str:
        scores, metric = self.result.evaluation.scores, HIT_RATES[self.result.metric]
        bounds, n_classes = scores[f"{metric.name}_interval"], len(self.result.samples.classes)
        within = f" (95% interval {interval(bounds)})" if bounds else ""
        return (
            f"the model reaches {scores[metric.name]:.1%} {metric.full_name} over {n_classes} "
            f"classes{within}, where guessing gives {self.chance:.1%}."
        )

    def task_sentence(self, whose: str) -> str:
        n_samples, n_classes = len(self.result.samples.labels), len(self.result.samples.classes)
        return f"We classified {n_samples:,} samples{whose} into {n_classes} classes."

    def breakdown_section(self) -> Section:
        return class_section(self.result.samples.classes, self.result.evaluation.scores)

    def overview_section(self) -> Section:
        classes, counts = self.result.samples.classes, self.result.evaluation.scores["confusion"]
        text = ["A row is a true class, and a cell is as dark as its share of that row."]
        shares = counts * ~np.eye(len(classes), dtype=bool) / counts.sum(axis=1)[:, None].clip(1)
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

    def worst_errors(self) -> tuple[str, Table]:
        result = self.result
        tested, by_group = result.evaluation, result.plan.layout.unit == "group"
        truth = result.samples.labels[tested.rows]
        wrong = np.flatnonzero((tested.predicted != truth) & (tested.predicted != NO_LABEL))
        if by_group:
            wrong = wrong[~result.predictions["group"].iloc[wrong].duplicated()]
        called, true = (tested.proba[wrong, each[wrong]] for each in (tested.predicted, truth))
        order = np.argsort(true - called, kind="stable")[:MAX_ERRORS]
        has_groups = result.plan.layout.corpus.groups is not None
        names = ["group"] if by_group else ["id", "group"] if has_groups else ["id"]
        worst = result.predictions.iloc[wrong[order]][[*names, "truth", "predicted"]]
        titles = {"id": "Sample", "group": upper_first(result.group_noun)}
        titles |= {"truth": "True class", "predicted": "Taken for"}
        columns = {titles[key]: as_text(key) for key in worst}
        text = (
            f"{count_shown(len(worst), len(wrong), 'error')}, the most confident first. "
            "A wrong label or a bad file often shows up here."
        )
        if best_of_each_modality(result.comparisons):
            worst = worst.assign(right_alone=_right_alone(result, wrong[order]))
            columns["Right alone"] = as_text("right_alone")
            text += " “Right alone” names the modalities whose best system had the true class."
        left = len(columns)
        columns |= {"p(taken) %": as_percent("p_predicted"), "p(true) %": as_percent("p_truth")}
        records = worst.assign(p_predicted=called[order], p_truth=true[order]).to_dict("records")
        return text, tabulate("worst-errors", records, columns, left=left)


def class_section(classes: list[str], scores: dict[str, Any]) -> Section:
    """Return the section on each class's precision, recall and AUC."""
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


def _right_alone(result: Result, places: Ints) -> list[str]:
    best = best_of_each_modality(result.comparisons)
    truth = result.samples.labels[result.evaluation.rows]
    return [
        ", ".join(str(r.modality) for r in best if r.evaluation.predicted[place] == truth[place])
        for place in places
    ]


def count_shown(shown: int, total: int, noun: str) -> str:
    """Say how many of the model's errors a table shows."""
    return f"{shown} of the model's " * (shown < total) + counted(total, noun)
