"""A report's sections, in the order in which a reader asks for them."""

from importlib.metadata import PackageNotFoundError, metadata

from paretofuse.model.bundle import feature_counts
from paretofuse.report.choices import choice_sections
from paretofuse.report.columns import column_section
from paretofuse.report.content import Section, as_text, tabulate
from paretofuse.report.fronts import front_sections, missing_modality_sections
from paretofuse.report.methods import methods
from paretofuse.report.sections import (
    answer_section,
    error_sections,
    fusion_sections,
    group_sections,
    left_out_sections,
    score_section,
)
from paretofuse.report.sweep_sections import sweep_sections
from paretofuse.report.target import target_report
from paretofuse.report.times import time_sections
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult


def outline(result: Result) -> list[Section]:
    report = target_report(result)
    return [
        answer_section(result),
        *report.lead_sections(),
        score_section(result),
        *fusion_sections(result),
        *missing_modality_sections(result),
        *(sweep_sections(result) if isinstance(result, SweepResult) else ()),
        report.overview_section(),
        report.breakdown_section(),
        *group_sections(result),
        *front_sections(result),
        *choice_sections(result),
        column_section(result),
        *error_sections(result),
        *left_out_sections(result.plan.layout.corpus.left_out),
        *time_sections(result.times),
        Section("Methods", "methods", [methods(result)], role="quote"),
        _model(result),
        software_section(result),
    ]


def software_section(result: Result) -> Section:
    records = [
        {"library": name, "version": version, "licence": stated_licence(name)}
        for name, version in result.work.versions.items()
    ]
    columns = {key.capitalize(): as_text(key) for key in ("library", "version", "licence")}
    text = ["The libraries that decide the results, with the licence that each package states."]
    table, notes = tabulate("software", records, columns, left=3), result.work.licences
    return Section("Versions and licences", "methods", text, table=table, notes=notes, role="minor")


def _model(result: Result) -> Section:
    used, total = feature_counts(result.bundle)
    data = "the train split" if result.plan.experiment.corpus.split else "every sample"
    text = f"The folder model/ holds the model fitted on {data}, and its card, README.md."
    text += f" Its learners read {used:,} of {total:,} features." * bool(total)
    return Section("The saved model", "versions", [text, *result.publication.text], role="minor")


def stated_licence(distribution: str) -> str:
    """Never by a package's classifiers: openSMILE's say MIT, and its licence bars products."""
    try:
        fields = metadata(distribution).json
    except PackageNotFoundError:  # an extra that only the workers have
        fields = {}
    stated = str(fields.get("license_expression") or fields.get("license", "")).strip()
    return stated if stated and "\n" not in stated else "see its licence file"
