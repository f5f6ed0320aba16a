"""The model card: JSON for programs, and Markdown for whoever is handed the model."""

from collections.abc import Iterator
from typing import Any

from paretofuse.errors import counted, format_list
from paretofuse.report.content import Section, Table, percent
from paretofuse.report.markdown import document
from paretofuse.report.methods import describe_modality, methods
from paretofuse.report.score_sections import answer, score_table, verdicts
from paretofuse.report.target_report import target_report
from paretofuse.results.result import Result
from paretofuse.targets.catalog import SCORE_FIELDS

MAX_NAMED = 100  # of a modality's columns, in the page and the card
MAX_RANKED = 10
FILE = "README.md"
FIELDS = ("name", "method", "winner", "protocol", *SCORE_FIELDS, "licences", "versions")
USAGE = """## Running it

```sh
paretofuse predict THIS_FOLDER FILE_OR_MANIFEST
```
"""


def model_card(result: Result) -> dict[str, Any]:
    """Return the model card as data, for model.json."""
    shown, used = {*FIELDS, *result.target.card_fields}, result.feature_usage["used"]
    return {
        **{field: value for field, value in result.summary.items() if field in shown},
        "columns": {m: {"count": len(n), "names": n[:MAX_NAMED]} for m, n in used.items()},
        "influential_columns": result.feature_usage["influential"][:MAX_RANKED],
        "training_data": _training_data(result),
    }


def readable_card(result: Result) -> dict[str, bytes]:
    """Return the model card as a Markdown file. It is shared, so it names no sample or speaker."""
    inputs = [[name, describe_modality(result, name)] for name in result.bundle.modalities]
    licences = result.work.licences or ["None of its extractors declares a restriction."]
    licences = [*licences, "The terms of the corpus that it was trained on may apply too."]
    sections = [
        Section("What it does", text=[answer(result), *verdicts(result)]),
        Section("What it reads", table=Table(["Modality", "Features"], inputs, left=2)),
        column_section(result),
        Section("Scores", text=[f"On {result.protocol}."], table=score_table(result)),
        target_report(result).breakdown_section(),
        Section("Limits", text=list(_limits(result))),
        Section("Licences", text=licences),
        Section("How it was made", text=[methods(result)]),
    ]
    return {FILE: f"{document(f'Model card: {result.name}', sections)}\n\n{USAGE}".encode()}


def column_section(result: Result) -> Section:
    """Return the section on the columns that the model reads, so a reader can spot a leak.

    Its CSV file has a row for every column, with the influence of those that were tested.
    """
    used, ranked = result.feature_usage["used"], result.feature_usage["influential"]
    text = [
        f"It reads {counted(len(names), 'column')} of {modality}: {format_list(names, MAX_NAMED)}."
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
        + (tried if len(ranked) < n_used else "")
    )
    rows = [[r["column"], r["modality"], percent(r["influence"])] for r in ranked[:MAX_RANKED]]
    known = {(row["modality"], row["column"]) for row in ranked}
    records = ranked + [
        {"modality": modality, "column": name, "influence": None}
        for modality, names in used.items()
        for name in names
        if (modality, name) not in known
    ]
    header = ["The most influential", "Modality", "Influence %"]
    table = Table(header, rows, "columns", records, left=2)
    return Section("The columns that the model reads", "methods", text, table=table)


def _limits(result: Result) -> Iterator[str]:
    bundle, noun, scores = result.bundle, result.group_noun, result.by_group.get(result.metric)
    yield (
        "The scores hold for recordings like those of its corpus. Another language, device, room "
        "or population may lower them a lot, so measure them on your own data."
    )
    if not result.plan.experiment.corpus.split:
        yield "They are those of the same procedure on held-out folds. This model saw every sample."
    if scores is not None and len(scores) > 1 and result.plan.layout.unit != "group":
        yield f"Among the {noun}s, the score ran from {scores.min():.1%} to {scores.max():.1%}."
    yield target_report(result).limit
    if grouping := bundle.grouping:
        yield f"It treats a {noun}'s samples together, so it needs the column {grouping.column}."
    yield _training_data(result)


def _training_data(result: Result) -> str:
    ensemble = result.plan.experiment.ensemble
    holders = [
        f"{name} ({ensemble[name].learner})"
        for name in result.bundle.members
        if ensemble[name].holds_training_rows
    ]
    if not holders:
        return "None of its learners keeps the samples that it was trained on."
    return (
        f"This model holds training rows: {format_list(holders, most=16)} cannot work without "
        "them. Whoever has the model can recover the features of those samples, so share it only "
        "as you would share the corpus."
    )
