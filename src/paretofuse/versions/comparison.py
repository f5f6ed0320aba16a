"""Two models side by side."""

from functools import partial

from paretofuse.model.predictor import Model
from paretofuse.report.content import Table, capital, percent
from paretofuse.store.fingerprints import fingerprints
from paretofuse.store.registry import Registry
from paretofuse.versions import listings
from paretofuse.versions.frozen import FrozenSet
from paretofuse.versions.training import Training


def compare(registry: Registry, first: str, second: str, on: str | None) -> tuple[Table, Table]:
    """Their scores, each on its own corpus and both on a frozen set; and what changed."""
    versions = [registry.resolve(reference) for reference in (first, second)]
    models = [Model.published(version) for version in versions]
    titles = ["Method", "Scored on", *listings.SCORES]
    columns = [
        [model.card["method"], model.card["protocol"], *listings.scores(version)]
        for model, version in zip(models, versions, strict=True)
    ]
    if on:
        trainings = [Training.behind(model, registry.store) for model in models]
        frozen = FrozenSet(on, trainings[1], partial(fingerprints, registry.store))
        metrics = models[1].target.metrics
        titles += [f"{capital(m.label)} % on {len(frozen)} frozen samples" for m in metrics]
        for model, training, column in zip(models, trainings, columns, strict=True):
            scores = frozen.judge(model, training).scores
            column += [percent(scores[metric.name]) for metric in metrics]
    rows = [list(row) for row in zip(titles, *columns, strict=True)]
    return Table(["", *map(str, versions)], rows, left=3), listings.between(*versions)
