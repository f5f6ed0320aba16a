"""`paretofuse artifacts`: the commands that inspect and maintain a store."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from paretofuse.cli.options import Experiment, Overrides, StoreUrl, group
from paretofuse.errors import StorageError, format_list

if TYPE_CHECKING:
    from paretofuse.store.registry import Registry

app = group("List, explain, export, verify and clean up what a store holds.")

Reference = Annotated[str, Argument(metavar="NAME@VERSION", help="A number or an alias.")]
Artifact = Annotated[str, Argument(metavar="NAME@VERSION|KEY", help="A key's start will do.")]


def registry_at(store: str | None) -> "Registry":
    """Return the registry of the store that `--store` names, or of the default store."""
    from paretofuse.store.artifacts import Store
    from paretofuse.store.registry import Registry

    return Registry(Store.at(store))


@app.command("list")
def list_(
    name: Annotated[str, Argument(metavar="[NAME]", help="An experiment, or one name.")] = "",
    store: StoreUrl = None,
) -> None:
    """Each name's latest version, or all versions of one name."""
    from paretofuse.registry import listings
    from paretofuse.report.console import print_table

    print_table(listings.artifacts(registry_at(store), name))


@app.command()
def show(artifact: Artifact, store: StoreUrl = None) -> None:
    """An artifact's record, as JSON."""
    from paretofuse.registry import listings

    print(json.dumps(listings.describe(registry_at(store), artifact), indent=2, ensure_ascii=False))


@app.command()
def lineage(artifact: Artifact, store: StoreUrl = None) -> None:
    """The stages that an artifact was made from, back to the data."""
    from paretofuse.registry import listings

    print(*listings.trace(registry_at(store), artifact), sep="\n")


@app.command()
def why(
    experiment: Annotated[str, Argument(metavar="EXPERIMENT.toml|NAME@VERSION")],
    store: StoreUrl = None,
    overrides: Overrides = None,
) -> None:
    """Why stages are not cache hits: an experiment's next run, or the run that made a version."""
    from paretofuse.api.launch import open_check
    from paretofuse.registry import listings
    from paretofuse.report.console import print_table

    registry = registry_at(store)
    if "@" in experiment and not experiment.lower().endswith(".toml"):
        sentence, table = listings.why_new(registry, experiment)
    else:
        with open_check(experiment=experiment, store=store, overrides=overrides) as run:
            pending = run.plan.graph.pending(run.plan.output_keys, run.store)
        sentence, table = listings.why_pending(registry, run.plan.name, pending)
    print(sentence)
    print_table(table)


@app.command()
def export(
    dataset: Reference,
    out: Annotated[str, Option(metavar="FILE", help="A new .csv or .parquet file.")],
    store: StoreUrl = None,
) -> None:
    """Write a dataset as a table."""
    from paretofuse.registry.publishing import export
    from paretofuse.store import files

    version = registry_at(store).resolve(dataset)
    print(f"Wrote {export(version, files.locate(out))} rows of {version} to {out}")


@app.command()
def alias(
    version: Reference,
    alias: Annotated[str, Argument(metavar="ALIAS", help="A word in lower case.")],
    store: StoreUrl = None,
) -> None:
    """Point an alias at a version."""
    registry = registry_at(store)
    new = registry.resolve(version)
    old = registry.history(new.name).at(alias)
    registry.move(alias, new, expected=old)
    before = f", and was {old.number}" if old and old != new else ""
    print(f"{new.name}@{alias} is version {new.number}{before}.")


@app.command()
def claim(
    experiment: Experiment = None, store: StoreUrl = None, overrides: Overrides = None
) -> None:
    """Let an experiment continue its name's versions, although it looks like another project."""
    from paretofuse.api.launch import open_run, request_of
    from paretofuse.runs.claims import name_claim
    from paretofuse.runs.plans import plan_extraction
    from paretofuse.runs.requests import ExtractRequest

    request = request_of(ExtractRequest, experiment=experiment, store=store, overrides=overrides)
    with open_run(request, plan_extraction) as run:
        name_claim(run).force()
    print(f"{experiment} now publishes under the name {run.plan.name} in {run.store.url}")


@app.command()
def verify(
    mend: Annotated[
        bool, Option("--mend", help="Drop damaged cache entries; restore versions from the cache.")
    ] = False,
    store: StoreUrl = None,
) -> None:
    """Check every artifact against its digest."""
    from paretofuse.engine.progress import track
    from paretofuse.store.verification import verify_store

    result = verify_store(registry_at(store), mend, track)
    print(f"Checked {result.n_records} cache entries and {result.n_versions} versions.")
    print(*result.mended or ["Nothing is damaged."] * (not result.damaged), sep="\n")
    if result.damaged:
        advice = "Restore them from a backup." if mend else "Run this again with --mend."
        raise StorageError("\n".join([*result.damaged, advice]))


@app.command()
def gc(
    older_than: Annotated[float, Option(min=0, metavar="DAYS", help="Spare newer entries.")] = 7,
    keep: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Also retire versions, but for N a name and the aliased."),
    ] = None,
    delete: Annotated[bool, Option("--delete", help="Without this, nothing is deleted.")] = False,
    store: StoreUrl = None,
) -> None:
    """Collect what no alias and no running job needs."""
    from rich.filesize import decimal

    from paretofuse.store.garbage import collect

    garbage = collect(registry_at(store).store, older_than * 86_400, keep, delete)
    size = decimal(sum(entry.size for entries in garbage.entries.values() for entry in entries))
    print(
        f"{'Deleted' if delete else 'With --delete, this would delete'} {size}: "
        f"{len(garbage.entries['records'])} cache entries and {len(garbage.retired)} versions."
    )
    if garbage.retired:
        print(f"The versions: {format_list(garbage.retired, most=50)}.")
    if garbage.n_runs:
        print(f"{garbage.n_runs} unfinished runs hold what they read and all written since.")
