"""The command that writes a first experiment file."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from paretofuse.errors import some

if TYPE_CHECKING:
    from paretofuse.discovery.project import NewProject


def init(
    context: Context,
    corpus: Annotated[
        str, Argument(metavar="CORPUS", help="A folder of recordings, or a manifest.")
    ],
    pattern: Annotated[
        str | None,
        Option(metavar="TEXT", help="What the names mean, as in '{speaker}-{take}-{label}'."),
    ] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="What to predict.")] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The speakers, or `none` to go without.")
    ] = None,
    folder: Annotated[
        str | None, Option(metavar="DIR", help="Where a manifest's files are [default: search].")
    ] = None,
    commercial: Annotated[
        bool, Option("--commercial", help="Choose no extractor that bars commercial use.")
    ] = False,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Write NAME.toml, not experiment.toml.")
    ] = None,
) -> None:
    """Look at a corpus, and write an experiment file and a manifest for it here."""
    from paretofuse.discovery.draft import InitOptions
    from paretofuse.discovery.project import create_project
    from paretofuse.report.tables import print_notes

    project = create_project(InitOptions(**context.params))
    print(f"Found {len(project.corpus.labels)} samples in {corpus}")
    for topic, text in _findings(project).items():
        print(f"  {topic:11}{text}")
    print()
    print_notes([*project.draft.notes, *project.corpus.notices(), *_cautions(project)])
    argument = f" {project.written[-1]}" if name else ""
    print(
        f"Wrote {' and '.join(project.written)}. Next:\n"
        f"  paretofuse check{argument}   # audits the data\n"
        f"  paretofuse run{argument}     # trains, scores and writes the report"
    )


def _findings(project: "NewProject") -> dict[str, str]:
    """Return what was discovered about the corpus, by topic."""
    corpus, findings = project.corpus, dict(project.draft.findings)
    source, groups = findings.pop("Speakers", None), sorted(set(corpus.groups or ()))
    classes = [f"{label} ({count})" for label, count in corpus.class_counts.items()]
    modalities = [
        f"{name} ({table['extractor']})" if name != table["extractor"] else name
        for name, table in project.draft.modalities.items()
    ]
    return findings | {
        "Classes": f"{len(classes)} in `{corpus.settings.label}`: {some(classes, most=12)}",
        "Speakers": f"{len(groups)} {source}: {some(groups, most=12)}" if groups else "not known",
        "Modalities": ", ".join(modalities),
    }


def _cautions(project: "NewProject") -> list[str]:
    """Return the warnings about missing speakers and about the extractors' licences."""
    cautions = []
    if project.corpus.groups is None:
        cautions.append(
            "With no speakers, one person may be in both training and testing, and the score "
            "will be higher than on anybody new. The report says so."
        )
    for licence in {m.licence_note() for m in project.experiment.used.values()} - {None}:
        written = " and ".join(project.written)
        cautions.append(f"{licence} To avoid it, remove {written}, and add --commercial to `init`.")
    return cautions
