"""What the scores come to, in sentences."""

from typing import TYPE_CHECKING

from paretofuse.report.content import METRIC_NAMES, counted, interval, percent, points
from paretofuse.report.systems import Rival

if TYPE_CHECKING:
    from paretofuse.report.result import Result

SPELLED_OUT = {"uar": "unweighted average recall", "accuracy": "accuracy"}


def answer(result: "Result") -> str:
    scores, metric, n_groups = result.headline.scores, result.metric, len(result.by_group)
    tested = (
        f"On {counted(n_groups, result.group_noun)} that it had never seen"
        if result.plan.experiment.corpus.group_column
        else f"On held-out {'recordings' if 'events' in scores else 'samples'}, perhaps of "
        "speakers that it had trained on"
    )
    if events := scores.get("events"):
        return (
            f"{tested}, the model finds {events['recall']:.1%} of the events, and "
            f"{events['precision']:.1%} of its detections are right (F1 {events['f1']:.1%})."
        )
    bounds = scores[f"{metric}_interval"]
    within = f" (95% interval {interval(bounds)})" if bounds else ""
    return (
        f"{tested}, the model reaches {scores[metric]:.1%} {SPELLED_OUT[metric]} over "
        f"{len(result.samples.classes)} classes{within}, where guessing gives {chance(result):.1%}."
    )


def chance(result: "Result") -> float:
    """The best that can be expected without looking at the samples."""
    sizes = result.confusion.sum(axis=1)
    return 1 / (sizes > 0).sum() if result.metric == "uar" else sizes.max() / sizes.sum()


def best_of_each_modality(result: "Result") -> list[Rival]:
    """The best first. Hindsight picks them, which favours them and not the model."""
    best: dict[str, Rival] = {}
    for rival in sorted(result.rivals, key=lambda rival: rival.difference):
        if rival.modality:
            best.setdefault(rival.modality, rival)
    return list(best.values()) if len(best) > 1 else []


def fusion_verdict(result: "Result") -> str | None:
    """Fusion helped only if the model beats each modality, with every learner tried on it."""
    if not (rivals := best_of_each_modality(result)):
        return None
    best = rivals[0]
    gap = f"against the best single modality, {best.modality}, {_gap(result, best)}"
    if all(_side(rival) > 0 for rival in result.rivals if rival.modality):
        if result.has_like_for_like:
            return f"Fusion helped: {gap}."
        return f"Fusion, or else the choice of learners, helped: {gap}."
    if _side(best) < 0:
        return f"Fusion did not help: {gap}."
    doubt = " Its lead over another single-modality system is in doubt." * (_side(best) > 0)
    return f"These data cannot tell whether fusion helped: {gap}.{doubt}"


def baseline_verdict(result: "Result") -> str | None:
    if not (rival := result.baseline):
        return None
    verdict = {1: "it is better", 0: "these data cannot tell which is better", -1: "it is worse"}
    return f"Against the baseline recipe, {_gap(result, rival)}, so {verdict[_side(rival)]}."


def chance_verdict(result: "Result") -> str | None:
    scores, metric = result.headline.scores, result.metric
    lowest, _ = scores[f"{metric}_interval"] or (scores[metric], None)
    return "These data do not show that it beats guessing." if lowest <= chance(result) else None


def verdicts(result: "Result") -> list[str]:
    found = chance_verdict(result), fusion_verdict(result), baseline_verdict(result)
    return list(filter(None, found))


def signed_interval(bounds: list[float] | None) -> str:
    return "none" if bounds is None else " to ".join(map(points, bounds))


def _side(rival: Rival) -> int:
    """1 or -1 if the whole interval lies on that side of zero."""
    low, high = rival.bounds or (0, 0)
    return int(low > 0) - int(high < 0)


def _gap(result: "Result", rival: Rival) -> str:
    within = (
        f"95% interval {signed_interval(rival.bounds)}"
        if rival.bounds
        else f"one {result.group_noun} gives no interval"
    )
    name = "frame " * bool(result.bundle.detector) + METRIC_NAMES[result.metric]
    size, verb = percent(abs(rival.difference)), "loses" if rival.difference < 0 else "gains"
    return f"the model {verb} {size} points of {name} ({within})"
