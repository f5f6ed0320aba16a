"""The content of summary.json."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from paretofuse.model.bundle import feature_counts
from paretofuse.report.events import event_summary
from paretofuse.report.fields import by_class, describe_front, fields, score_fields

if TYPE_CHECKING:
    from paretofuse.report.result import Result


def summary_of(result: "Result") -> dict[str, Any]:
    used, total = feature_counts(result.bundle)
    return {
        "name": result.name,
        "method": result.method,
        "protocol": result.protocol,
        "unit": result.plan.layout.unit,
        "speaker_dependent": result.plan.layout.corpus.groups is None,
        "metric": result.metric,
        **score_fields(result.headline),
        **asdict(result.work),
        "features_used": used,
        "features_total": total,
        "classes": result.samples.classes,
        "confusion": result.confusion.to_numpy().tolist(),
        "by_class": by_class(result.samples.classes, result.headline.scores),
        **result.alternatives,
        "groups": result.by_group.to_dict("records"),
        "comparisons": {
            rival.name: score_fields(rival.evaluation)
            | {"lead": rival.difference, "lead_interval": rival.bounds}
            for rival in result.rivals
        },
        "weights": result.weights,
        "searches": {search.title: describe_front(search.final) for search in result.searches},
        **event_summary(result),
        "members_kept": result.members_kept,
        "overlap": result.overlap,
        "repeats": result.headline.scores["repeats"],
        "absent": result.absent,
        "too_short": result.too_short,
        "left_out": result.plan.layout.corpus.left_out,
        "notices": result.notices,
        "published": result.publication.versions,
        "promoted": result.publication.promoted,
    }


def alternatives_of(result: "Result") -> dict[str, list[dict[str, Any]]]:
    search, outputs = result.plan.experiment.search, result.plan.outputs
    smaller = {share: result.value(each).scores for share, each in outputs.smaller.items()}
    smaller = smaller and {f"{search.max_share:g}": result.headline.scores} | smaller
    front = outputs.selections.get(result.plan.layout.final.name)
    teams = zip(
        result.value(front).costs.tolist() if front else (),
        result.members_kept,
        result.value(outputs.front) if outputs.front else (),
        strict=False,
    )
    without = result.value(outputs.without) if outputs.without else {}
    return {
        "without": [{"modality": n} | fields(s) for n, s in without.items()],
        "shares": [{"max_share": float(share)} | fields(s) for share, s in smaller.items()],
        "budgets": [{"budget": cost, "members": team} | fields(s) for cost, team, s in teams],
    }
