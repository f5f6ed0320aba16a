"""The sections on what accuracy costs: the Pareto fronts, and the models to deploy instead."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from paretofuse.report.charts import Line, line_chart
from paretofuse.report.content import Figure, Section, Table, percent
from paretofuse.report.sections import Scored, score_chart, scores_in_rows
from paretofuse.results.result import Result
from paretofuse.results.searches import Search
from paretofuse.values import Front

FINAL, OUTER = "Final model", "Outer folds"
NEARLY = 0.99  # of what a search gained in all


def missing_modality_sections(result: Result) -> Iterator[Section]:
    if rows := [(each["modality"], each) for each in result.alternatives["without"]]:
        text = "The same trained models, if no held-out sample had this modality."
        table = scores_in_rows("Absent", rows, "modality-missing")
        yield Section("With a modality missing", "scores", [text], table=table, role="minor")


def front_sections(result: Result) -> Iterator[Section]:
    if not result.searches:
        return
    text = (
        "A front holds the best that a search found at each cost. Its height is the measure that "
        f"steered the search, which is not the score that new {result.group_noun}s will give."
    )
    yield Section("Pareto fronts", "pareto-front", [text])
    for search in result.searches:
        yield _front(search)
    found = result.alternatives
    if rows := [(f"{each['max_share']:g}", each) for each in found["shares"]]:
        text = (
            "Held-out scores with a smaller share of features. To deploy one, set search.max_share."
        )
        yield _instead(result, "Along the front", text, "Share", rows)
    if rows := [(f"{e['budget']}: {', '.join(e['members'])}", e) for e in found["budgets"]]:
        text = (
            "Held-out scores of choosing the members within each budget, and those that the final "
            "model would have. To deploy one, set fusion.budget."
        )
        (members,) = (search for search in result.searches if search.kind == "members")
        yield _instead(result, "At each budget", text, members.final.cost_name, rows)
    if evolved := [search for search in result.searches if search.final.history]:
        yield _convergence(evolved)


def _instead(result: Result, title: str, text: str, cost: str, rows: Scored) -> Section:
    name = title.lower().replace(" ", "-")
    figure = score_chart(result, name, [(f"{cost} {label}", scores) for label, scores in rows])
    table = scores_in_rows(cost, rows, name)
    return Section(title, "pareto-front", [text], [figure], table, role="minor")


def _front(search: Search) -> Section:
    final, name = search.final, search.file_name("front")
    axes = final.cost_name, f"{final.score_name} %"
    lines = [
        Line(label, front.costs.tolist(), (100 * front.scores).tolist(), label == OUTER)
        for label, front in _labelled(search)
    ]
    figure = line_chart(name, search.title, axes, lines, steps=True)
    records = [
        {"fold": fold, "size": size, "inner_score": score}
        for fold, front in search.fronts.items()
        for size, score in zip(front.costs.tolist(), front.scores.tolist(), strict=True)
    ]
    rows = [[str(r["size"]), percent(r["inner_score"])] for r in records[: len(final.costs)]]
    table = Table(list(axes), rows, name, records, left=0)
    return Section(search.title, "pareto-front", figures=[figure], table=table, role="minor")


def _convergence(searches: list[Search]) -> Section:
    text = (
        "The hypervolume is the area that a front covers, so it rises whenever the front improves. "
        "If it still climbs at the end, more search.generations would find a better front."
    )
    records = [
        {"search": search.title, "fold": fold, "generation": number, "hypervolume": volume}
        for search in searches
        for fold, front in search.fronts.items()
        for number, volume in enumerate(_volumes(front), start=1)
    ]
    rows = [[s.title, str(len(s.final.history)), str(settled(_volumes(s.final)))] for s in searches]
    header = ["The final model's search", "Generations", f"{NEARLY:.0%} of its gain by"]
    figures = [figure for search in searches for figure in _histories(search)]
    table = Table(header, rows, "convergence", records)
    return Section("Search convergence", "convergence", [text], figures, table)


def settled(volumes: list[float]) -> int:
    """The first generation, counted from 1, with nearly all that the search was to gain."""
    gains = np.array(volumes) - volumes[0]
    return int(np.argmax(gains >= NEARLY * gains.max())) + 1


def _histories(search: Search) -> Iterator[Figure]:
    lines = [
        Line(label, range(1, len(front.history) + 1), _volumes(front), label == OUTER)
        for label, front in _labelled(search)
        if front.history
    ]
    axes = "Generation", "Hypervolume"
    yield line_chart(search.file_name("convergence"), search.title, axes, lines)
    if "islands" in search.final.history[0]:
        sizes = pd.DataFrame([entry["islands"] for entry in search.final.history])
        lines = [Line(str(name), range(1, len(sizes) + 1), sizes[name].tolist()) for name in sizes]
        axes = "Generation", "Island size"
        yield line_chart(search.file_name("islands"), search.title, axes, lines, steps=True)


def _labelled(search: Search) -> list[tuple[str, Front]]:
    """The final model's comes last, to be drawn on top."""
    return [*((OUTER, front) for front in search.others), (FINAL, search.final)]


def _volumes(front: Front) -> list[float]:
    return [entry["hypervolume"] for entry in front.history]
