"""A report's content as sections, which the page and the Prefect artifacts both render."""

from dataclasses import dataclass, field

from paretofuse.report import tables
from paretofuse.report.figures import front_figure
from paretofuse.report.result import Result
from paretofuse.report.tables import Table


@dataclass(frozen=True)
class Section:
    """Every string is plain text, to be escaped by whoever renders it."""

    title: str
    artifact: str | None = None  # the Prefect artifact that shows it, if one does
    text: list[str] = field(default_factory=list)
    image: str | None = None
    table: Table | None = None
    notes: list[str] = field(default_factory=list)


def sections(result: Result) -> list[Section]:
    used, total = result.summary["features_used"], result.summary["features_total"]
    headline = (
        f"The model reaches {result.uar:.1%} unweighted average recall (UAR) and "
        f"{result.accuracy:.1%} accuracy on {result.protocol}."
    )
    found = [
        Section("Scores", "scores", [headline], None, tables.score_table(result), result.notices),
        Section("Confusion matrix", "confusion-matrix", table=tables.confusion_table(result)),
    ]
    if len(result.by_group):
        found.append(Section("Scores by group", table=tables.group_table(result)))
    found += [
        Section(
            f"Pareto front: {search.title[0].lower()}{search.title[1:]}",
            "pareto-front",
            [tables.INNER_SCORE_NOTE],
            front_figure(search),
            tables.front_table(search),
        )
        for search in result.searches
    ]
    about = [
        f"The final model's learners read {used} of {total} features.",
        ", ".join(f"{name} {number}" for name, number in result.versions.items()),
    ]
    return [*found, Section("Model, versions and licences", text=about, notes=result.licences)]
