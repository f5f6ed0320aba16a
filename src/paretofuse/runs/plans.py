"""From a request to its plan: resolve the inputs, compile them, and audit the result."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from paretofuse.audit.auditor import Auditor, PlannedData
from paretofuse.engine.graph import Graph, Key, Ref
from paretofuse.errors import ClipProblem, InputError, Problem, Problems
from paretofuse.inputs.resolver import Resolver
from paretofuse.model.inputs import Inputs
from paretofuse.model.predictor import Model, load_model
from paretofuse.pipeline.layout import Layout, plan_dataset
from paretofuse.pipeline.plan import DatasetPlan, Plan, Planner
from paretofuse.pipeline.sweep import Sweep
from paretofuse.registry.frozen_set import FrozenSet
from paretofuse.registry.training import Training
from paretofuse.report.spreadsheet import check_replaceable
from paretofuse.runs.requests import ExtractRequest, PredictRequest, TrainRequest
from paretofuse.store import files
from paretofuse.values import Dataset

P = TypeVar("P", Plan, Sweep)


def plan_extraction(request: ExtractRequest, resolver: Resolver, auditor: Auditor) -> DatasetPlan:
    """Plan an experiment's datasets. Nothing is scored, so nothing is audited."""
    experiment = request.read_experiment()
    return DatasetPlan(experiment, Planner().layout(resolver.resolve(experiment)))


def plan_training(request: TrainRequest, resolver: Resolver, auditor: Auditor) -> Plan:
    """Plan one experiment, from extraction to its scores and its final model, and audit it."""

    def compile_() -> tuple[Plan, list[PlannedData]]:
        plan = Planner().plan(resolver.resolve(request.read_experiment()))
        return plan, [PlannedData(plan.experiment, plan.layout, [plan.output_keys])]

    return _audited(compile_, request, resolver, auditor)


def plan_sweep(request: TrainRequest, resolver: Resolver, auditor: Auditor) -> Sweep:
    """Plan the cells of a sweep in one graph, and audit each distinct set of data once."""

    def compile_() -> tuple[Sweep, list[PlannedData]]:
        sweep = Sweep(request.document(), request.base_url, resolver.resolve)
        by_data = defaultdict(list)
        for cell in sweep.cells:
            by_data[cell.layout.data].append(cell)
        return sweep, [
            PlannedData(sweep.experiment_of(own[0].values), own[0].layout, [[c.key] for c in own])
            for own in by_data.values()
        ]

    return _audited(compile_, request, resolver, auditor)


def frozen_set(url: str, layout: Layout, resolver: Resolver) -> FrozenSet:
    """Read the set that gates promotion, and refuse it if the experiment trains on any of it."""
    training = Training.of(layout)
    frozen = FrozenSet(url, training, resolver.digests)
    frozen.require_unseen_by(training, "This experiment")
    return frozen


def _audited(
    compile_: Callable[[], tuple[P, list[PlannedData]]],
    request: TrainRequest,
    resolver: Resolver,
    auditor: Auditor,
) -> P:
    """Return the plan, or raise one InputError with all that planning and the audit find."""
    try:
        plan, parts = compile_()
    except InputError as error:
        problems = Problems(error.args)
        with problems.gathered():  # the files may have faults too
            problems += auditor.data(request.read_experiment()).problems
        raise InputError(*_one_for_each_file(problems)) from None
    Problems(_one_for_each_file(auditor.problems(parts))).raise_any()
    if request.promote_on:  # now, and not after the night's training
        frozen_set(request.promote_on, plan.layout, resolver)
    return plan


def _one_for_each_file(problems: list[Problem]) -> list[Problem]:
    firsts: dict[str, Problem] = {}
    for problem in problems:
        firsts.setdefault(problem.url if isinstance(problem, ClipProblem) else problem, problem)
    return list(firsts.values())


class PredictionPlan(NamedTuple):
    """The extraction of the clips that a model is to label."""

    model: Model
    inputs: Inputs
    graph: Graph
    datasets: dict[str, Ref[Dataset]]
    left_out: dict[str, str]  # by id, what is wrong with the sample's file

    @property
    def name(self) -> str:
        return self.model.card["name"]

    @property
    def output_keys(self) -> list[Key]:
        return list(self.datasets.values())


def plan_prediction(
    request: PredictRequest, resolver: Resolver, auditor: Auditor
) -> PredictionPlan:
    """Load a model and plan the extraction of its inputs. Nothing is trained, or audited."""
    if request.out:
        check_replaceable(files.locate(request.out))
    model = load_model(request.model, store=resolver.store.url)
    inputs = model.gather(request.inputs, request.folder)
    listed = [(sample, str(url)) for sample, own in inputs.clips.items() for url in own.values()]
    left_out = resolver.bad_clips.among(listed, len(inputs.clips))
    inputs.clips |= {sample: {} for sample in left_out}
    return plan_clips(model, inputs, request.base_url, resolver)._replace(left_out=left_out)


def plan_clips(model: Model, inputs: Inputs, listed_in: str, resolver: Resolver) -> PredictionPlan:
    """Plan the datasets that a model needs for some inputs, which `listed_in` names."""
    graph, resolved = Graph(), resolver.for_prediction(model.bundle, inputs, listed_in)
    datasets = {name: plan_dataset(graph, name, clips) for name, clips in resolved.items()}
    return PredictionPlan(model, inputs, graph, datasets, {})
