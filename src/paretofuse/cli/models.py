"""`paretofuse models`: which versions there are, and which one is in production."""

from typing import Annotated

from typer import Argument, Option

from paretofuse.cli import artifacts
from paretofuse.cli.artifacts import Reference, registry_at
from paretofuse.cli.options import StoreUrl, group, warnings_as_notes

app = group("List, compare, promote and roll back models.")

Alias = Annotated[str, Option(metavar="WORD", help="The alias to move.")]


@app.command("list")
def list_(
    name: Annotated[str, Argument(metavar="[NAME]", help="An experiment's name.")] = "",
    store: StoreUrl = None,
) -> None:
    """Every model's versions, with their held-out scores."""
    from paretofuse.registry import listings
    from paretofuse.report.console import print_table

    print_table(listings.models(registry_at(store), name))


@app.command()
def compare(
    first: Reference,
    second: Reference,
    on: Annotated[
        str | None, Option(metavar="MANIFEST", help="Score both on this frozen set.")
    ] = None,
    store: StoreUrl = None,
) -> None:
    """Two versions side by side, and what changed from the first to the second."""
    from paretofuse.registry.scoring import compare_models
    from paretofuse.report.console import print_table

    with warnings_as_notes():
        scores, changes = compare_models(registry_at(store), first, second, on)
    print_table(scores)
    print_table(changes)


@app.command()
def promote(version: Reference, alias: Alias = "production", store: StoreUrl = None) -> None:
    """Put a version into production."""
    artifacts.alias(version, alias, store)


@app.command()
def rollback(
    name: Annotated[str, Argument(metavar="NAME", help="An experiment's name.")],
    alias: Alias = "production",
    store: StoreUrl = None,
) -> None:
    """Go back to the version that was in production before."""
    registry = registry_at(store)
    history = registry.lookup(name.removesuffix(f"@{alias}"))
    now, before = history.find(alias), registry.roll_back(history, alias)
    print(f"{now.name}@{alias} is version {before.number} again, and was {now.number}.")
