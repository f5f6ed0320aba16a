"""What a reader of a run's scores should be told."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from paretofuse.errors import some

if TYPE_CHECKING:
    from paretofuse.report.result import Result


def run_notices(result: "Result") -> Iterator[str]:
    yield from _about_the_score(result)
    yield from _about_the_gaps(result)
    if result.members_kept:
        kept, team = result.members_kept[-1], result.plan.experiment.team
        yield f"The final model keeps {len(kept)} of {len(team)} members: {some(kept, most=16)}."
    if result.overlap is not None:
        yield f"The members' and the fuser's training sets overlap by {result.overlap:.2f}."


def _about_the_score(result: "Result") -> Iterator[str]:
    scores = result.headline.scores
    if result.plan.layout.corpus.groups is None and not result.bundle.detector:
        yield (
            "The corpus has no groups, so one speaker may be in both training and testing. "
            "The score may not hold for new speakers."
        )
    if len(uars := [repeat["uar"] for repeat in scores["repeats"]]) > 1:
        yield (
            f"The UARs of the {len(uars)} repeats run from {min(uars):.1%} to {max(uars):.1%}. "
            "Scores are their mean, counts their sum, and predictions.csv holds the first."
        )


def _about_the_gaps(result: "Result") -> Iterator[str]:
    scores = result.headline.scores
    for name, ids in result.absent.items():
        yield f"No {name} for {some(ids)}: they were labelled from their other modalities."
    for name, share in result.gaps.items():
        yield f"{share:.2%} of the frames have no {name}. A frame with no modality is in no event."
    for name, ids in result.too_short.items():
        yield (
            f"{len(ids)} samples have a sequence of fewer than the "
            f"{result.plan.experiment.team[name].shortest} steps that {name} needs, "
            f"and it counts as missing: {some(ids)}."
        )
    if scores["undecided"]:
        yield f"No member could answer for {scores['undecided']}: they count as errors."
    if share := scores["fallback_share"]:
        yield (
            f"The rule left {share:.1%} of its decisions to the average, for it had learned "
            "nothing that settles their pattern of answers."
        )
