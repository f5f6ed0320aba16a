"""The command that writes a first experiment file."""

from typing import Annotated

from typer import Argument, Context, Option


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
    from paretofuse.report.console import print_notes

    project = create_project(InitOptions(**context.params))
    print(f"Found {len(project.corpus.labels)} samples in {corpus}")
    for topic, text in project.summary().items():
        print(f"  {topic:11}{text}")
    print()
    print_notes(list(project.notes()))
    argument = f" {project.written[-1]}" if name else ""
    print(
        f"Wrote {' and '.join(project.written)}. Next:\n"
        f"  paretofuse check{argument}   # audits the data\n"
        f"  paretofuse run{argument}     # trains, scores and writes the report"
    )
