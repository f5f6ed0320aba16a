"""What the scores come to, in sentences."""

from paretofuse.errors import counted
from paretofuse.report.content import percent, points
from paretofuse.report.target import target_report
from paretofuse.results.comparisons import Comparison, best_of_each_modality
from paretofuse.results.result import Result


def answer(result: Result) -> str:
    """Return the sentence with which the report opens."""
    report = target_report(result)
    tested = (
        f"On {counted(len(result.by_group), result.group_noun)} that it had never seen"
        if result.plan.experiment.corpus.group_column
        else f"On held-out {report.held_out}, perhaps of speakers that it had trained on"
    )
    return f"{tested}, {report.claim()}"


def fusion_verdict(result: Result) -> str | None:
    """Fusion helped only if the model beats each modality, with every learner tried on it."""
    if not (comparisons := best_of_each_modality(result.comparisons)):
        return None
    best = comparisons[0]
    gap = f"against the best single modality, {best.modality}, {_gap(result, best)}"
    if all(_side(comparison) > 0 for comparison in result.comparisons if comparison.modality):
        if result.has_like_for_like:
            return f"Fusion helped: {gap}."
        return f"Fusion, or else the choice of learners, helped: {gap}."
    if _side(best) < 0:
        return f"Fusion did not help: {gap}."
    doubt = " Its lead over another single-modality system is in doubt." * (_side(best) > 0)
    return f"These data cannot tell whether fusion helped: {gap}.{doubt}"


def baseline_verdict(result: Result) -> str | None:
    if not (comparison := result.baseline):
        return None
    verdict = {1: "it is better", 0: "these data cannot tell which is better", -1: "it is worse"}
    return (
        f"Against the baseline recipe, {_gap(result, comparison)}, so {verdict[_side(comparison)]}."
    )


def chance_verdict(result: Result) -> str | None:
    scores, metric = result.headline.scores, result.metric
    lowest, _ = scores[f"{metric}_interval"] or (scores[metric], None)
    beats_chance = lowest > target_report(result).chance
    return None if beats_chance else "These data do not show that it beats guessing."


def verdicts(result: Result) -> list[str]:
    found = chance_verdict(result), fusion_verdict(result), baseline_verdict(result)
    return list(filter(None, found))


def signed_interval(bounds: list[float] | None) -> str:
    return "none" if bounds is None else " to ".join(map(points, bounds))


def _side(comparison: Comparison) -> int:
    """1 or -1 if the whole interval lies on that side of zero."""
    low, high = comparison.bounds or (0, 0)
    return int(low > 0) - int(high < 0)


def _gap(result: Result, comparison: Comparison) -> str:
    within = (
        f"95% interval {signed_interval(comparison.bounds)}"
        if comparison.bounds
        else f"one {result.group_noun} gives no interval"
    )
    name = target_report(result).metric_prefix + result.metric_label
    size, verb = (
        percent(abs(comparison.difference)),
        "loses" if comparison.difference < 0 else "gains",
    )
    return f"the model {verb} {size} points of {name} ({within})"
