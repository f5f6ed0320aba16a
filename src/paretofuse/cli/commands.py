"""The commands."""

import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Option

from paretofuse.errors import InputError, ServiceError

app = typer.Typer(
    help="Multimodal classification with Pareto search, and a score that holds on unseen speakers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Experiment = Annotated[str, Argument(metavar="EXPERIMENT.toml", help="The experiment file.")]
Out = Annotated[
    str | None, Option(metavar="DIR", help="Where to write the results [default: out].")
]
StoreUrl = Annotated[
    str | None, Option(metavar="URL", help="A folder or s3:// URL for the cached stages.")
]
Workers = Annotated[int | None, Option(metavar="N", help="Local workers [default: one a core].")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to use in place of local workers.")
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a key of the file; may be repeated."),
]


@app.command()
def demo(
    out: Annotated[str, Option(metavar="DIR", help="Where to put it all.")] = "paretofuse-demo",
    store: StoreUrl = None,
    workers: Workers = None,
) -> None:
    """Run the whole pipeline on a small synthetic corpus."""
    from paretofuse.corpus.synthetic import DESCRIPTION, write_demo

    print(DESCRIPTION, flush=True)
    experiment = write_demo(out)
    run(experiment, out, store, workers)
    print(
        f"\nNext:\n  paretofuse predict {out}/model {out}/corpus/manifest.csv\n  paretofuse ui\n"
        f"To use your own recordings, start from a copy of {experiment}"
    )


@app.command()
def check(
    experiment: Experiment,
    store: StoreUrl = None,
    workers: Workers = None,
    overrides: Overrides = None,
) -> None:
    """Check the input and show the plan, without running it."""
    from paretofuse.launch import make_request
    from paretofuse.report import terminal
    from paretofuse.tasks.job import SweepJob, TrainJob

    request = make_request(experiment, store=store, workers=workers, overrides=overrides or ())
    job = (SweepJob if request.document().get("sweep") else TrainJob)(request, show_progress=True)
    layout = job.sweep.cells[0].layout if isinstance(job, SweepJob) else job.plan.layout
    pending = job.graph.pending(job.targets, job.store)
    terminal.print_corpus(job.name, layout)
    terminal.print_stages(job.graph.behind(job.targets), pending, job.pool.size())
    if isinstance(job, SweepJob):
        terminal.print_sweep(job.sweep, pending, job.pool.size())


def _flow_command(name: str, summary: str) -> Callable[..., None]:
    """`run` and `sweep` take the same options, and differ only in the flow that they start."""

    @app.command(name, help=summary)
    def command(
        experiment: Experiment,
        out: Out = None,
        store: StoreUrl = None,
        workers: Workers = None,
        scheduler: Scheduler = None,
        overrides: Overrides = None,
    ) -> None:
        try:
            from paretofuse import launch
            from paretofuse.report.terminal import print_result

            options = {"out": out, "store": store, "workers": workers, "scheduler": scheduler}
            print_result(getattr(launch, name)(experiment, **options, overrides=overrides or ()))
        except KeyboardInterrupt:
            print("Stopped. Finished stages are kept: run again to go on.", file=sys.stderr)
            raise typer.Exit(130) from None

    return command


run = _flow_command("run", "Train a model, and score it on speakers that it has not seen.")
sweep = _flow_command("sweep", "Compare the variants in the [sweep] table, and keep the best.")


@app.command()
def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Media files or a manifest.")],
    out: Annotated[str | None, Option(metavar="CSV", help="Write here, not to the screen.")] = None,
) -> None:
    """Label new samples with a trained model."""
    from paretofuse.model.predictor import load_model
    from paretofuse.report.progress import track
    from paretofuse.report.spreadsheet import to_csv
    from paretofuse.store import files

    if out:
        with suppress(FileNotFoundError), files.opened(files.locate(out)) as existing:
            if existing.read(13) not in (b"", b"id,predicted,"):
                raise InputError(f"{out} holds other data, which would be lost. Name another file.")
    with warnings.catch_warnings(record=True) as raised:
        text = to_csv(load_model(model).predict(inputs, track=track))
    for warning in raised:
        print(f"Note: {warning.message}", file=sys.stderr)
    if out:
        files.write(files.locate(out), text.encode())
    else:
        print(text, end="")


@app.command()
def ui(port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 4200) -> None:
    """Serve the Prefect UI, with past and current runs."""
    from paretofuse.services.server import running_ui, user_interface

    if api := running_ui():
        print(f"The Prefect UI is already at {api.removesuffix('/api')}")
        return
    with suppress(KeyboardInterrupt), user_interface(port) as server:
        address = server.api.removesuffix("/api")
        print(f"The Prefect UI is at {address} (Ctrl-C ends it)", flush=True)
        while server.is_running():
            time.sleep(0.5)
        raise ServiceError("The Prefect server has ended. Start it again with `paretofuse ui`.")
