"""The sections on the searches: their Pareto fronts, what they chose, and how stably."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from paretofuse.report.charts import Line, Row, line_chart, row_chart
from paretofuse.report.content import Figure, Section, Table, as_percent, as_text, percent, tabulate
from paretofuse.report.score_sections import LabelledScores, score_chart, systems_table
from paretofuse.results.result import Result, Search
from paretofuse.values import Bools, Floats, Front

MAX_BARS = 15
SCALE = "1 is full agreement and 0 is chance"
FINAL, OUTER = "Final model", "Outer folds"
CONVERGED_SHARE = 0.99  # of what a search gained in all


def missing_modality_sections(result: Result) -> Iterator[Section]:
    """Yield the section on the scores without each modality, if they were measured."""
    if rows := [(scores["modality"], scores) for scores in result.alternatives["without"]]:
        text = "The same trained models, if no held-out sample had this modality."
        table = systems_table("Absent", rows, "modality-missing")
        yield Section("With a modality missing", "scores", [text], table=table, role="minor")


def front_sections(result: Result) -> Iterator[Section]:
    """Yield the sections on the fronts, on cheaper models to deploy, and on convergence."""
    if not result.searches:
        return
    text = (
        "A front holds the best that a search found at each cost. The vertical axis is the "
        "cross-validated score that the search optimised, which is not the score that new "
        f"{result.group_noun}s will give."
    )
    yield Section("Pareto fronts", "pareto-front", [text])
    for search in result.searches:
        yield _front(search)
    alternatives = result.alternatives
    if rows := [(f"{scores['max_share']:g}", scores) for scores in alternatives["shares"]]:
        text = (
            "Held-out scores with a smaller share of features. To deploy one, set search.max_share."
        )
        yield _alternatives_section(result, "Along the front", text, "Share", rows)
    if rows := [(f"{e['budget']}: {', '.join(e['members'])}", e) for e in alternatives["budgets"]]:
        text = (
            "Held-out scores of choosing the members within each budget, and those that the final "
            "model would have. To deploy one, set fusion.budget."
        )
        (members,) = (search for search in result.searches if search.kind == "members")
        yield _alternatives_section(result, "At each budget", text, members.final.cost_name, rows)
    if evolved := [search for search in result.searches if search.final.history]:
        yield _convergence(evolved)


def _alternatives_section(
    result: Result, title: str, text: str, cost: str, rows: LabelledScores
) -> Section:
    name = title.lower().replace(" ", "-")
    figure = score_chart(result, name, [(f"{cost} {label}", scores) for label, scores in rows])
    table = systems_table(cost, rows, name)
    return Section(title, "pareto-front", [text], [figure], table, role="minor")


def _front(search: Search) -> Section:
    final, name = search.final, search.file_name("front")
    axes = final.cost_name, f"{final.score_name} %"
    lines = [
        Line(label, front.costs.tolist(), (100 * front.scores).tolist(), label == OUTER)
        for label, front in _labelled(search)
    ]
    figure = line_chart(name, search.title, axes, lines, steps=True)
    records = [
        {"fold": fold, "size": size, "inner_score": score}
        for fold, front in search.fronts.items()
        for size, score in zip(front.costs.tolist(), front.scores.tolist(), strict=True)
    ]
    rows = [[str(r["size"]), percent(r["inner_score"])] for r in records[: len(final.costs)]]
    table = Table(list(axes), rows, name, records, left=0)
    return Section(search.title, "pareto-front", figures=[figure], table=table, role="minor")


def _convergence(searches: list[Search]) -> Section:
    text = (
        "The hypervolume is the area that a front covers, so it rises whenever the front improves. "
        "If it still climbs at the end, more search.generations would find a better front."
    )
    records = [
        {"search": search.title, "fold": fold, "generation": number, "hypervolume": volume}
        for search in searches
        for fold, front in search.fronts.items()
        for number, volume in enumerate(_hypervolumes(front), start=1)
    ]
    rows = [
        [s.title, str(len(s.final.history)), str(convergence_generation(_hypervolumes(s.final)))]
        for s in searches
    ]
    header = ["The final model's search", "Generations", f"{CONVERGED_SHARE:.0%} of its gain by"]
    figures = [figure for search in searches for figure in _histories(search)]
    table = Table(header, rows, "convergence", records)
    return Section("Search convergence", "convergence", [text], figures, table)


def convergence_generation(volumes: list[float]) -> int:
    """Return the first generation, from 1, with nearly all of the search's gain in hypervolume."""
    gains = np.array(volumes) - volumes[0]
    return int(np.argmax(gains >= CONVERGED_SHARE * gains.max())) + 1


def _histories(search: Search) -> Iterator[Figure]:
    lines = [
        Line(label, range(1, len(front.history) + 1), _hypervolumes(front), label == OUTER)
        for label, front in _labelled(search)
        if front.history
    ]
    axes = "Generation", "Hypervolume"
    yield line_chart(search.file_name("convergence"), search.title, axes, lines)
    if "islands" in search.final.history[0]:
        sizes = pd.DataFrame([entry["islands"] for entry in search.final.history])
        lines = [Line(str(name), range(1, len(sizes) + 1), sizes[name].tolist()) for name in sizes]
        axes = "Generation", "Island size"
        yield line_chart(search.file_name("islands"), search.title, axes, lines, steps=True)


def _labelled(search: Search) -> list[tuple[str, Front]]:
    """The final model's comes last, to be drawn on top."""
    return [*((OUTER, front) for front in search.others), (FINAL, search.final)]


def _hypervolumes(front: Front) -> list[float]:
    return [entry["hypervolume"] for entry in front.history]


def choice_sections(result: Result) -> list[Section]:
    """Return the sections on the weights and subsets chosen, and on the folds' agreement."""
    subsets = [
        _subset(result, search, names)
        for search in result.searches
        if (names := _candidates(result, search))
    ]
    if not (sections := [*_weights(result), *subsets]):
        return []
    if len(result.comparable_folds) < 2:
        text = "With under two outer folds that have these settings, their stability is unknown."
        return [Section("What was chosen", "choices", [text]), *sections]
    text = (
        "Each outer fold makes these choices anew. The folds share most of their training data, "
        "so a new corpus would agree with them less than they agree with each other."
    )
    return [Section("What was chosen, and how stably", "choices", [text]), *sections]


def _weights(result: Result) -> Iterator[Section]:
    final = result.weights.get(result.plan.layout.final.name, {})
    if len(final) < 2:
        return
    folds = {f: result.weights[f] for f in result.comparable_folds if f in result.weights}
    folds = folds if len(folds) > 1 else {}
    by_fold = pd.DataFrame(folds, index=list(final))
    ranked = sorted(final, key=final.__getitem__, reverse=True)
    records = [{"member": n, "final": final[n], **by_fold.loc[n]} for n in ranked]
    text = [
        "Each member's share of the weight in the fusion. Members with the same information share "
        "their weight, so a small one need not mean a weak member."
    ]
    columns = {"Member": as_text("member"), "Final model %": as_percent("final")}
    axis = "Share of the weight %"
    if folds:
        axis += ", with the outer folds' range"
        columns["Lowest fold %"] = lambda record: percent(min(record[fold] for fold in folds))
        columns["Highest fold %"] = lambda record: percent(max(record[fold] for fold in folds))
        if (agreement := rank_agreement(by_fold.to_numpy().T)) is not None:
            text.append(
                f"The {len(folds)} outer folds' agreement on the members' order is "
                f"{stability_level(agreement)}: {agreement:z.2f} by mean rank correlation, where "
                f"{SCALE}."
            )
    spans = 100 * by_fold.agg(["min", "max"], axis=1) if folds else None
    rows = [
        Row(n, 100 * final[n], percent(final[n]), None if spans is None else [*spans.loc[n]], True)
        for n in ranked
    ]
    figure = row_chart("weights", axis, rows, (100 / len(rows), "equal shares"))
    table = tabulate("weights", records, columns)
    yield Section("The members' weights", "choices", text, [figure], table, role="minor")


def _subset(result: Result, search: Search, names: list[str]) -> Section:
    what = "member" if search.kind == "members" else "feature"
    final, name = search.final.chosen, search.file_name("chosen")
    fronts = [search.by_fold[fold] for fold in result.comparable_folds if fold in search.by_fold]
    masks = np.array([f.chosen for f in fronts if len(f.chosen) == len(names)], bool)
    masks = masks.reshape(-1, len(names))
    table = pd.DataFrame({what: names, "in_final_model": final, "folds": masks.sum(axis=0)})
    chosen = table[table["in_final_model"] | (table["folds"] > 0)]
    ranked = chosen.sort_values(["folds", "in_final_model"], ascending=False, kind="stable")
    records = ranked.to_dict("records")
    text = [f"The final model keeps {final.sum():,} of {len(names):,} {what}s."]
    columns = {
        what.capitalize(): as_text(what),
        "Kept": lambda record: "yes" if record["in_final_model"] else "no",
    }
    figures = []
    if (stability := subset_stability(masks)) is not None:
        text[0] += (
            f" Over {len(masks)} outer folds the stability of this choice is "
            f"{stability_level(stability)}: {stability:z.2f} by Nogueira's index, where {SCALE}."
        )
        if stability < 0.4:
            text.append(
                f"The folds chose different {what}s, so do not read this list as a ranking."
            )
        columns["Folds"] = as_text("folds")
        rows = [
            Row(r[what], r["folds"], f"{r['folds']} of {len(masks)}", None, r["in_final_model"])
            for r in records[:MAX_BARS]
        ]
        axis = "Outer folds that chose it (blue: the final model keeps it)"
        figures.append(row_chart(name, axis, rows, bars=True))
    if what == "feature" and any(r.reduces for r in result.bundle.members[search.member].reducers):
        text.append("Each fold computes its own components, so they are alike only in their rank.")
    title = f"The features of {search.member}" if search.member else "The members kept"
    shown = tabulate(name, records, columns)
    return Section(title, "choices", text, figures, shown, role="minor")


def _candidates(result: Result, search: Search) -> list[str]:
    """The names behind a search's masks. A member that the model has dropped has none."""
    bundle = result.bundle
    if search.kind == "members":
        return list(result.plan.experiment.ensemble)
    if search.kind != "selection" or search.member not in bundle.members:
        return []
    inputs, names = bundle.inputs[search.member], []
    for modality, reducer in zip(inputs, bundle.members[search.member].reducers, strict=True):
        features = [] if reducer.reduces else bundle.modalities[modality].names
        unnamed = "component" if reducer.reduces else "pixel"
        features = features or [f"{unnamed} {number + 1}" for number in range(reducer.width)]
        names += [f"{modality}: {name}" for name in features] if len(inputs) > 1 else features
    return names


def subset_stability(masks: Bools) -> float | None:
    """Return the stability index of Nogueira, Sechidis and Brown for (folds, items) masks.

    It allows subsets of unequal sizes. It is None for one fold, or if all folds keep everything.
    """
    if len(masks) < 2 or not 0 < (share := masks.mean()) < 1:
        return None
    return float(1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)))


def rank_agreement(weights: Floats) -> float | None:
    """Return the mean Spearman correlation between two rows of (folds, members) weights."""
    correlations = pd.DataFrame(weights.T).corr("spearman").to_numpy()
    pairs = correlations[np.triu_indices(len(weights), 1)]
    return None if np.isnan(pairs).all() else float(np.nanmean(pairs))


def stability_level(stability: float) -> str:
    """Call a stability index "high", "moderate" or "low"."""
    return "high" if stability > 0.75 else "moderate" if stability >= 0.4 else "low"
