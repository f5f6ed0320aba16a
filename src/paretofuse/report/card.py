"""The model card: JSON for programs, and Markdown for whoever is handed the model."""

from collections.abc import Iterator
from typing import Any

from paretofuse.errors import format_list
from paretofuse.report.columns import column_fields, column_section
from paretofuse.report.content import Section, Table
from paretofuse.report.markdown import document
from paretofuse.report.methods import describe_modality, methods
from paretofuse.report.sections import score_table
from paretofuse.report.target import target_report
from paretofuse.report.verdicts import answer, verdicts
from paretofuse.results.result import Result
from paretofuse.targets.catalog import SCORE_FIELDS

FILE = "README.md"
FIELDS = ("name", "method", "winner", "protocol", *SCORE_FIELDS, "licences", "versions")
USAGE = """## Running it

```sh
paretofuse predict THIS_FOLDER FILE_OR_MANIFEST
```
"""


def model_card(result: Result) -> dict[str, Any]:
    shown = {*FIELDS, *result.target.card_fields}
    card = {field: value for field, value in result.summary.items() if field in shown}
    return card | column_fields(result) | {"training_data": _training_data(result)}


def readable_card(result: Result) -> dict[str, bytes]:
    """It travels with the model, so it names no sample and no speaker."""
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
