"""A paper's methods paragraph, from the settings that were run. It names no sample or group."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from paretofuse.components import Component
from paretofuse.errors import counted
from paretofuse.experiment.schema import Experiment
from paretofuse.learners.catalog import LearnerSettings
from paretofuse.report.content import interval, join_with_and
from paretofuse.report.target_report import target_report
from paretofuse.results.result import Result
from paretofuse.results.sweep import SweepResult, format_cell
from paretofuse.targets.metrics import METRICS

# A component that is not here, such as a user's own, goes by its registered name.
LEARNERS = {
    "logistic": "logistic regression",
    "kernel": "a kernel ridge classifier",
    "mlp": "a multilayer perceptron",
    "pareto-ensemble": "an ensemble of the networks on a Pareto front of error against size",
    "cnn": "a convolutional network",
    "esn": "an echo state network",
    "hmm": "a hidden Markov model for each class",
    "rbf": "a radial basis function network",
    "fuzzy-svm": "a fuzzy support vector machine",
}
RULES = {
    "weighted": "a weighted product rule",
    "svm": "a support vector machine",
    "vote": "majority vote",
}
ALGORITHMS = {"nsga2": "NSGA-II", "spea": "SPEA", "vega": "VEGA", "selfcomoga": "SelfCOMOGA"}
ALWAYS_STATED = {"feature_set", "model", "revision"}


def methods(result: Result) -> str:
    """Write the paragraph, from the data and the learners to the scores and the software."""
    parts = _data, _learning, _validation, _outcome, _software
    return " ".join(sentence for part in parts for sentence in part(result))


def _data(result: Result) -> Iterator[str]:
    experiment, corpus = result.plan.experiment, result.plan.layout.corpus
    whose = f" from {counted(corpus.n_groups, result.group_noun)}" if corpus.groups else ""
    yield target_report(result).task_sentence(whose)
    inputs = [describe_modality(result, name) for name in experiment.used]
    inputs = [f"{name} ({how})" for name, how in zip(experiment.used, inputs, strict=True)]
    yield f"The {'modalities were' if inputs[1:] else 'only modality was'} {join_with_and(inputs)}."
    if experiment.corpus.normalise:
        yield f"Each {result.group_noun}'s features were standardised on their own, in testing too."


def describe_modality(result: Result, name: str) -> str:
    """Describe a modality's extractor, its settings and its number of features, as a phrase."""
    modality, kept = result.plan.experiment.used[name], result.bundle.modalities.get(name)
    pinned = kept.settings if kept else modality.model_dump(mode="json")
    stated = {key: pinned[key] for key in sorted(ALWAYS_STATED) if pinned.get(key)}
    settings = _changed(modality) | stated
    parts = [f"{modality.extractor} extractor"]
    locations = modality.locations()
    parts += _format_settings({key: settings[key] for key in settings if key not in locations})
    if kept and kept.names:
        per_step = " a step" * (modality.kind == "sequences")
        parts.append(counted(len(kept.names), "feature") + per_step)
    return ", ".join(parts)


def _learning(result: Result) -> Iterator[str]:
    experiment, inputs = result.plan.experiment, defaultdict(list)
    if isinstance(result, SweepResult):
        yield (
            f"Within each outer fold, {join_with_and(result.swept_keys)} were chosen by inner "
            f"score from {counted(len(result.ranked), 'setting')}; the final model, described "
            f"here, has {format_cell(result.winner)}."
        )
    for member in experiment.ensemble.values():
        inputs[_member(member)].append(" joined with ".join(member.inputs))
    trained = [
        f"{what} on {join_with_and(sources)}{' separately' * bool(sources[1:])}{how}"
        for (what, how), sources in inputs.items()
    ]
    yield f"We trained {trained[0]}."
    yield from (f"We also trained {phrase}." for phrase in trained[1:])
    if any(search.final.history for search in result.searches):
        search = experiment.search
        yield (
            f"Searches used {ALGORITHMS.get(search.algorithm, search.algorithm)} with a population "
            f"of {search.population} for {counted(search.generations, 'generation')}."
        )
    if experiment.search.races and any(m.select is True for m in experiment.ensemble.values()):
        yield "A subset that was clearly dominated on one inner fold could skip the others."
    yield from _fusion(experiment)
    yield from target_report(result).decision_sentences()


def _member(member: LearnerSettings) -> tuple[str, str]:
    """Return a phrase for a member's learner, and one for the preprocessing of its input."""
    steps = []
    if most := member.components:
        steps.append(f"reduction to at most {most} components by {member.reducer.upper()}")
    if member.window:
        steps.append(f"cutting into windows of {member.window} steps")
    if member.select:
        by = "imitating a ridge model of all features" if member.select == "distil" else "a wrapper"
        steps.append(f"feature selection by {by}")
    name = LEARNERS.get(member.learner, f"the {member.learner} learner")
    return name + _in_brackets(member), f", after {join_with_and(steps)}" if steps else ""


def _fusion(experiment: Experiment) -> Iterator[str]:
    rule = experiment.fusion
    if len(experiment.ensemble) > 1 or rule.trained:
        name = RULES.get(rule.rule, f"the {rule.rule} rule") + _in_brackets(rule)
        taught = ", trained on out-of-fold predictions" * (rule.trained and rule.overlap is None)
        chosen = (
            "The classifiers were selected by inner score, and their"
            if rule.selects
            else "The classifiers'"
        )
        yield f"{chosen} outputs were combined by {name}{taught}."


def _validation(result: Result) -> Iterator[str]:
    experiment, layout, noun = result.plan.experiment, result.plan.layout, result.group_noun
    corpus, evaluation = experiment.corpus, experiment.evaluation
    n_folds = len(layout.outer) // evaluation.repeats
    if corpus.split:
        scheme = "the corpus's official test split"
    elif corpus.group_column and n_folds == layout.corpus.n_groups:
        scheme = f"leave-one-{noun}-out cross-validation"
    else:
        scheme = f"{n_folds}-fold cross-validation{' on given folds' * bool(corpus.fold)}"
    scheme += f", repeated {evaluation.repeats} times" * (evaluation.repeats > 1)
    apart = (
        f"with no {noun} in both training and testing"
        if corpus.group_column
        else "with nothing to keep speakers apart"
    )
    yield f"Scores come from {scheme}, {apart}."
    has_dev = corpus.split and "dev" in (layout.corpus.parts or ())
    has_dev = has_dev and not layout.corpus.missing_from_dev()
    inner = "the development split" if has_dev else "inner splits of the training data"
    yield f"No classifier saw test data, and any tuning used {inner} (seed {experiment.seed})."
    if layout.unit == "group":
        yield f"Each {noun}'s probabilities were averaged into one decision."


def _outcome(result: Result) -> Iterator[str]:
    scores, metric, report = result.evaluation.scores, METRICS[result.metric], target_report(result)
    bounds = scores[f"{metric.name}_interval"]
    units = f"{result.group_noun}s" if result.samples.groups is not None else "samples"
    within = f" (95% interval {interval(bounds)}%, by a Korn-Graubard method over {units})"
    stated = [f"{metric.full_name} was {scores[metric.name]:.1%}{within * bool(bounds)}"]
    stated += [f"{m.full_name} {scores[m.name]:.1%}" for m in result.target.metrics if m != metric]
    yield f"Pooled over {report.pooled_over}, {join_with_and(stated)}."
    yield from report.outcome_sentences()


def _software(result: Result) -> Iterator[str]:
    ours, *others = (f"{name} {version}" for name, version in result.work.versions.items())
    yield f"We used {ours} with {join_with_and(others)}."
    yield from result.work.licences


def _changed(component: Component) -> dict[str, Any]:
    return component.model_dump(
        mode="json", exclude_defaults=True, exclude=set(component.shared_keys)
    )


def _in_brackets(component: Component) -> str:
    changed = _format_settings(_changed(component))
    return f" ({', '.join(changed)})" if changed else ""


def _format_settings(settings: dict[str, Any]) -> list[str]:
    return [
        f"{key} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in settings.items()
    ]
