"""The options and helpers that several commands share."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from paretofuse.errors import InputError, format_list

DEFAULT_EXPERIMENT = "experiment.toml"


def _given_or_default(experiment: str | None) -> str:
    if experiment or Path(DEFAULT_EXPERIMENT).exists():
        return experiment or DEFAULT_EXPERIMENT
    others = sorted(path.name for path in Path().glob("*.toml") if path.name != "pyproject.toml")
    choice = (
        f"Name an experiment file ({format_list(others)})" if others else "Name an experiment file"
    )
    raise InputError(
        f"There is no {DEFAULT_EXPERIMENT} in {Path.cwd()}. {choice}, "
        "or write one with `paretofuse init FOLDER`."
    )


Experiment = Annotated[
    str | None,
    Argument(
        metavar="[EXPERIMENT.toml]",
        help=f"The experiment file [default: {DEFAULT_EXPERIMENT}, which `init` writes].",
        callback=_given_or_default,
    ),
]
Model = Annotated[str, Argument(metavar="MODEL", help="A `model` folder, or NAME@VERSION.")]
Out = Annotated[
    str | None, Option(metavar="DIR", help="Where to write the results [default: out].")
]
StoreUrl = Annotated[
    str | None, Option(metavar="URL", help="A folder or s3:// URL for the cache and the versions.")
]
Workers = Annotated[int | None, Option(metavar="N", help="Local workers [default: one a core].")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to use in place of local workers.")
]
Cluster = Annotated[
    str | None, Option(metavar="FILE.toml", help="Start workers on SLURM or Kubernetes.")
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key of the file; may be repeated."),
]
MaxBad = Annotated[
    float, Option(metavar="SHARE", help="Leave out up to this share of samples for bad files.")
]
TimeLimit = Annotated[
    float | None,
    Option(metavar="SECONDS", help="When one Dask task counts as hung [default: 7200]."),
]
PromoteOn = Annotated[
    str | None,
    Option(
        metavar="MANIFEST",
        help="Promote the model if it is no worse on this frozen set: a manifest, or a TOML file "
        "that names it and its tables.",
    ),
]


def group(summary: str) -> typer.Typer:
    """Return a group of commands with plain-text help and no shell completion."""
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn Ctrl-C in the block into a short message and exit status 130."""
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. Finished stages are kept: run again to go on.", file=sys.stderr)
        raise typer.Exit(130) from None


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Collect the block's warnings, and print them at its end with any notes added to the list."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as raised:
        yield notes
    for note in dict.fromkeys([*notes, *(str(warning.message) for warning in raised)]):
        print(f"Note: {note}", file=sys.stderr)
