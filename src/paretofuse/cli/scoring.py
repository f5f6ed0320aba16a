"""The commands that score finished models."""

from typing import Annotated

from typer import Argument, Option

from paretofuse.cli.options import Model, StoreUrl, warnings_as_notes

Results = Annotated[str, Argument(metavar="DIR", help="The output of `run` or `evaluate`.")]


def evaluate(
    model: Model,
    manifest: Annotated[str, Argument(metavar="MANIFEST", help="With labels and groups.")],
    tables: Annotated[
        list[str] | None,
        Argument(metavar="[MODALITY=TABLE]...", help="Tables of features that lie elsewhere."),
    ] = None,
    folder: Annotated[
        str | None,
        Option(metavar="DIR", help="Where the manifest's paths start [default: its own]."),
    ] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="Also write the predictions.")] = None,
    store: StoreUrl = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="corpus.KEY=VALUE", help="If its columns or labels differ."),
    ] = None,
) -> None:
    """Score a trained model on another corpus."""
    from paretofuse.model.predictor import load_model
    from paretofuse.registry import scoring
    from paretofuse.report.console import print_table
    from paretofuse.report.folder import check_evaluation_folder
    from paretofuse.report.score_sections import systems_table
    from paretofuse.store import files
    from paretofuse.store.artifacts import Store
    from paretofuse.targets.classes.report import class_section

    with warnings_as_notes() as printed_notes:
        if out:
            check_evaluation_folder(out)
        loaded = load_model(model, store)
        scored, notes = scoring.evaluate(
            loaded, manifest, overrides or (), tables or (), folder, Store.at(store)
        )
        printed_notes += notes
        rows = [(files.file_name(manifest), scored.scores), ("Held out in training", loaded.card)]
        print_table(systems_table("Corpus", rows), bold_first=True)
        by_class = class_section(scored.classes, scored.scores)
        assert by_class.table
        print_table(by_class.table)
        print(*by_class.text)
        if out:
            scoring.write_evaluation(files.folder(out), loaded, scored, notes)


def compare(first: Results, second: Results) -> None:
    """Whether one run beats another on the same samples, with a paired interval over speakers."""
    from paretofuse.registry import scoring
    from paretofuse.report.console import print_table

    verdict, table = scoring.compare_predictions(first, second)
    print_table(table)
    print(verdict)
