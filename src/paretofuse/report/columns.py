"""The columns that the saved model reads, so that a reader can spot one that it should not."""

from typing import Any

from paretofuse.errors import counted, format_list
from paretofuse.report.content import Section, Table, percent
from paretofuse.results.result import Result

MOST_NAMED = 100  # of a modality's columns, in the page and the card
MOST_RANKED = 10


def column_section(result: Result) -> Section:
    """Its CSV file has a row for every column, with the influence of those that were tried."""
    used, ranked = result.columns["used"], result.columns["influential"]
    text = [
        f"It reads {counted(len(names), 'column')} of {modality}: {format_list(names, MOST_NAMED)}."
        if names
        else f"It reads {modality} as images, which have no columns."
        if result.plan.experiment.used[modality].kind == "images"
        else f"It reads no column of {modality}."
        for modality, names in used.items()
    ]
    if not ranked:
        return Section("The columns that the model reads", "methods", text)
    n_used = sum(map(len, used.values()))
    tried = f" Only the {len(ranked)} columns that differ most between the classes were tried."
    text.append(
        "A column's influence is the share of the predicted probability that moves to other "
        "classes when that column is shuffled among training samples. It shows what the model "
        "leans on, and not what causes a class: columns that resemble each other share it."
        + tried
        * (len(ranked) < n_used)
    )
    rows = [[r["column"], r["modality"], percent(r["influence"])] for r in ranked[:MOST_RANKED]]
    known = {(each["modality"], each["column"]) for each in ranked}
    records = ranked + [
        {"modality": modality, "column": name, "influence": None}
        for modality, names in used.items()
        for name in names
        if (modality, name) not in known
    ]
    header = ["The most influential", "Modality", "Influence %"]
    table = Table(header, rows, "columns", records, left=2)
    return Section("The columns that the model reads", "methods", text, table=table)


def column_fields(result: Result) -> dict[str, Any]:
    """The same for model.json."""
    used = result.columns["used"]
    return {
        "columns": {
            m: {"count": len(names), "names": names[:MOST_NAMED]} for m, names in used.items()
        },
        "influential_columns": result.columns["influential"][:MOST_RANKED],
    }
