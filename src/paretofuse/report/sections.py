"""A report's content, which the page, the Prefect artifacts and the terminal all draw on."""

from paretofuse.report.content import Section, Table, interval, percent
from paretofuse.report.figures import search_figure
from paretofuse.report.result import Result, Search
from paretofuse.report.sweep_result import SweepResult
from paretofuse.report.sweep_sections import sweep_sections


def sections(result: Result) -> list[Section]:
    headline = (
        f"The model reaches {result.uar:.1%} unweighted average recall (UAR) and "
        f"{result.accuracy:.1%} accuracy on {result.protocol}."
    )
    return [
        Section("Scores", "scores", [headline], table=score_table(result), notes=result.notices),
        *(sweep_sections(result) if isinstance(result, SweepResult) else ()),
        *left_out_sections(result.plan.layout.corpus.left_out),
        _confusion(result),
        *([_groups(result)] if len(result.by_group) else ()),
        *map(_search, result.searches),
        Section("Published", "versions", result.publication.text),
        _about(result),
    ]


def score_table(result: Result) -> Table:
    rows = [
        [name, percent(s["uar"]), interval(s["uar_interval"]), percent(s["accuracy"])]
        for name, s in ((name, system.scores) for name, system in result.systems.items())
    ]
    return Table(["", "UAR %", "95% interval", "Accuracy %"], rows)


def left_out_sections(problems: dict[str, str]) -> list[Section]:
    table = Table(["Sample", "What is wrong with its file"], [*map(list, sorted(problems.items()))])
    return [Section("Samples left out", "left-out", table=table)] if problems else []


def _confusion(result: Result) -> Section:
    rows = [[str(name), *map(str, counts)] for name, counts in result.confusion.iterrows()]
    table = Table(["True class, predicted as", *result.samples.classes], rows)
    return Section("Confusion matrix", "confusion-matrix", table=table)


def _groups(result: Result) -> Section:
    rows = [
        [row["group"], str(row["samples"]), percent(row["uar"]), percent(row["accuracy"])]
        for row in result.by_group.to_dict("records")
    ]
    header = [result.plan.experiment.corpus.group, "Samples", "UAR %", "Accuracy %"]
    return Section("Scores by group", table=Table(header, rows))


def _search(search: Search) -> Section:
    points = zip(search.final.sizes, search.final.scores, strict=True)
    table = Table([search.cost, "Inner score %"], [[str(n), percent(s)] for n, s in points])
    text = (
        "The Pareto front, and how the search came to it. A search chooses by its inner scores, "
        "so they are higher than new speakers will give."
    )
    return Section(search.title, "pareto-front", [text], search_figure(search), table)


def _about(result: Result) -> Section:
    used, total = result.summary["features_used"], result.summary["features_total"]
    text = [f"The final model's learners read {used} of {total} features."] if total else []
    text.append(", ".join(f"{name} {number}" for name, number in result.work.versions.items()))
    return Section("Model, versions and licences", text=text, notes=result.work.licences)
