"""The top-level commands. Each one's docstring is its text in `--help`."""

import time
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from typer import Argument, Context, Option

from paretofuse.cli import artifacts, init, models, options, scoring
from paretofuse.cli.options import group, interruptible, warnings_as_notes
from paretofuse.errors import Problems, ServiceError
from paretofuse.inputs.bad_clips import UNATTENDED_MAX_BAD

app = group(
    "Multimodal classification with Pareto search, and a score that holds on unseen speakers."
)
app.add_typer(artifacts.app, name="artifacts")
app.add_typer(models.app, name="models")

Port = Annotated[int, Option(min=0, max=65535, help="Of the Prefect UI; 0 takes any free one.")]


@app.command()
def demo(
    out: Annotated[str, Option(metavar="DIR", help="Where to put it all.")] = "paretofuse-demo",
    store: options.StoreUrl = None,
    workers: options.Workers = None,
) -> None:
    """Run the whole pipeline on a small synthetic corpus."""
    from paretofuse.report.folder import check_demo_folder
    from paretofuse.testing.synthetic import DESCRIPTION, write_demo

    check_demo_folder(out)
    print(DESCRIPTION, flush=True)
    experiment = write_demo(out)
    _run_flow("run", experiment=experiment, out=out, store=store, workers=workers)
    print(
        f"\nNext:\n  paretofuse predict {out}/model {out}/corpus/manifest.csv\n  paretofuse ui\n"
        "For your own recordings: paretofuse init FOLDER"
    )


app.command()(init.init)


@app.command()
def check(
    context: Context,
    experiment: options.Experiment = None,
    store: options.StoreUrl = None,
    workers: options.Workers = None,
    overrides: options.Overrides = None,
) -> None:
    """Audit the data and show the plan, without running it."""
    from paretofuse.api.launch import open_check
    from paretofuse.audit.description import describe
    from paretofuse.cli import check_output
    from paretofuse.pipeline.sweep import Sweep
    from paretofuse.runs.claims import name_claim

    problems = Problems()
    with open_check(**context.params) as run:
        with problems.gathered():
            plan = run.plan
            name_claim(run).check()
            pending, size = (
                plan.graph.pending(plan.output_keys, run.store),
                run.executor.pool.size(),
            )
        # The data are described even if they are refused, for the counts often explain why.
        with problems.gathered():
            settings = run.request.read_experiment() if problems else plan.experiment
            check_output.print_audit(describe(settings, run.auditor), bool(problems))
    problems.raise_any()
    check_output.print_plan(plan.layout, plan.notices)
    check_output.print_stages(plan.graph.with_ancestors(plan.output_keys), pending, size)
    if isinstance(plan, Sweep):
        check_output.print_sweep(plan, pending, size)


def _run_flow(name: str, **arguments: Any) -> None:
    with interruptible():
        from paretofuse.api import launch
        from paretofuse.report.output import print_result

        print_result(getattr(launch, name)(**arguments))


def _flow_command(name: str, summary: str) -> None:
    """Add `run` or `sweep`, which take the same options and differ only in their flow."""

    @app.command(name, help=summary)
    def command(
        context: Context,
        experiment: options.Experiment = None,
        out: options.Out = None,
        store: options.StoreUrl = None,
        workers: options.Workers = None,
        scheduler: options.Scheduler = None,
        cluster: options.Cluster = None,
        overrides: options.Overrides = None,
        max_bad: options.MaxBad = 0,
        promote_on: options.PromoteOn = None,
        time_limit: options.TimeLimit = None,
    ) -> None:
        _run_flow(name, **context.params)


_flow_command("run", "Train a model, and score it on speakers that it has not seen.")
_flow_command("sweep", "Compare the variants in the [sweep] table, and keep the best.")


@app.command()
def extract(
    context: Context,
    experiment: options.Experiment = None,
    store: options.StoreUrl = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    cluster: options.Cluster = None,
    overrides: options.Overrides = None,
    max_bad: options.MaxBad = 0,
) -> None:
    """Extract the modalities and publish them as datasets, without training."""
    with interruptible(), warnings_as_notes() as notes:
        from paretofuse.api.launch import open_run, request_of, start
        from paretofuse.runs.plans import plan_extraction
        from paretofuse.runs.requests import ExtractRequest

        with open_run(request_of(ExtractRequest, **context.params), plan_extraction) as run:
            publication = start("extract", run)
        notes += run.plan.layout.corpus.left_out.values()
    print(f"{len(run.executor.log.extracted_ids)} clips extracted.", *publication.text)


@app.command()
def predict(
    context: Context,
    model: options.Model,
    inputs: Annotated[
        list[str],
        Argument(
            metavar="INPUT...", help="Media files, tables or a manifest; MODALITY=PATH says whose."
        ),
    ],
    out: Annotated[str | None, Option(metavar="CSV", help="Write here, not to the screen.")] = None,
    folder: Annotated[
        str | None, Option(metavar="DIR", help="Where a manifest's paths start [default: its own].")
    ] = None,
    store: options.StoreUrl = None,
    workers: Annotated[int | None, Option(metavar="N", help="Run as a flow, which caches.")] = None,
    scheduler: options.Scheduler = None,
    cluster: options.Cluster = None,
    max_bad: options.MaxBad = 0,
) -> None:
    """Label new samples with a trained model."""
    from paretofuse.engine.progress import track
    from paretofuse.model.predictor import load_model
    from paretofuse.report.spreadsheet import check_replaceable, to_csv, write_predictions
    from paretofuse.store import files

    with interruptible(), warnings_as_notes() as notes:
        if workers is not None or scheduler or cluster or max_bad:
            from paretofuse.api.launch import open_run, request_of, start
            from paretofuse.runs.plans import plan_prediction
            from paretofuse.runs.predictions import NOTES
            from paretofuse.runs.requests import PredictRequest

            with open_run(request_of(PredictRequest, **context.params), plan_prediction) as run:
                table = start("predict", run)
            notes += table.attrs[NOTES]
        else:
            if out:
                check_replaceable(files.locate(out))
            table = load_model(model, store).predict(inputs, folder=folder, n_jobs=-1, track=track)
            if out:
                write_predictions(files.locate(out), table)
    if not out:
        print(to_csv(table), end="")


app.command()(scoring.evaluate)
app.command()(scoring.compare)


@app.command()
def serve(
    context: Context,
    experiment: options.Experiment = None,
    cron: Annotated[str | None, Option(metavar="LINE", help='When, as in "0 3 * * *".')] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="[default: this machine's]")
    ] = None,
    flow: Annotated[str, Option(metavar="NAME", help="train, sweep or extract.")] = "train",
    out: Annotated[
        str | None, Option(metavar="DIR", help="[default: results/NAME in the store]")
    ] = None,
    store: options.StoreUrl = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    cluster: options.Cluster = None,
    overrides: options.Overrides = None,
    max_bad: options.MaxBad = UNATTENDED_MAX_BAD,
    promote_on: options.PromoteOn = None,
    time_limit: options.TimeLimit = None,
    port: Port = 4200,
) -> None:
    """Offer an experiment's flows in the Prefect UI, and run one on a schedule."""
    from paretofuse.api import serving
    from paretofuse.api.launch import make_request
    from paretofuse.runs.requests import TrainRequest

    arguments = {k: v for k, v in context.params.items() if k in TrainRequest.model_fields}
    with suppress(KeyboardInterrupt):
        request = make_request(**arguments)
        serving.serve(request, flow, cron, timezone, port, partial(print, flush=True))


@app.command()
def ui(port: Port = 4200) -> None:
    """Serve the Prefect UI, with past and current runs."""
    from paretofuse.engine.services.local_server import running_ui, user_interface

    if running := running_ui():
        print(f"{running.directions()} (it is running already)")
        return
    with suppress(KeyboardInterrupt), user_interface(port) as server:
        print(f"{server.directions()} (Ctrl-C ends it)", flush=True)
        while server.is_listening():
            time.sleep(0.5)
        raise ServiceError("The Prefect server has ended. Start it again with `paretofuse ui`.")
