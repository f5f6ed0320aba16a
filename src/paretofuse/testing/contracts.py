"""Tests that every extractor, learner, search algorithm and fusion rule has to pass.

To test a component, inherit the contract of its kind, and set `table` to what a user would write
in the experiment file::

    class TestCentroids(LearnerContract):
        table = {"learner": "centroids", "temperature": 2}

To test several components or settings, override the fixture `settings` with a parametrised one.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest
import torch
from numpy.random import Generator
from pymoo.indicators.hv import HV
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
from sklearn.datasets import load_digits

from paretofuse.components import Catalog, Component
from paretofuse.errors import InputError
from paretofuse.evolution.catalog import ALGORITHMS, SearchSettings
from paretofuse.evolution.loop import Outcome, evolve
from paretofuse.evolution.operators import BitStrings
from paretofuse.features.catalog import EXTRACTORS, ClipSettings
from paretofuse.features.datasets import stack, unstack
from paretofuse.features.extraction import extract_file
from paretofuse.fusion.base import Rule
from paretofuse.fusion.catalog import RULES, RuleSettings
from paretofuse.learners.catalog import LEARNERS, LearnerSettings
from paretofuse.store import codec
from paretofuse.testing.synthetic import write_corpus
from paretofuse.values import NO_LABEL, Bools, Fitted, Floats, Ints, Profiles


class Contract:
    """What the four contracts share.

    Attributes
    ----------
    table : the component's name and settings, as in an experiment file.
    """

    catalog: ClassVar[Catalog[Any]]
    table: ClassVar[dict[str, Any]]

    @pytest.fixture
    def settings(self) -> Component:
        return self.catalog.parse(self.table)


class ExtractorContract(Contract):
    """The contract of an extractor that reads one file for each sample."""

    catalog = EXTRACTORS

    @pytest.fixture
    def paths(self, settings: ClipSettings, tmp_path: Path) -> list[str]:
        """Return three different files. Override this if synthetic videos and markers won't do."""
        write_corpus(str(tmp_path), speakers=1, takes=1)
        return [str(p) for p in sorted(tmp_path.glob("*/*")) if p.suffix in settings.suffixes][:3]

    def test_it_gives_the_declared_kind(self, settings: ClipSettings, paths: list[str]) -> None:
        extractor = settings.build()
        dataset = stack([extract_file(extractor, path) for path in paths], paths)
        assert dataset.present.tolist() == [True] * 3
        clips = [clip for clip in unstack(dataset) if clip]
        assert not np.array_equal(clips[0].values, clips[1].values, equal_nan=True)
        assert all((np.diff(clip.times) > 0).all() for clip in clips if clip.times is not None)
        assert (dataset.offsets is not None) == (settings.kind == "sequences")
        if settings.kind == "images":
            assert (dataset.values.ndim, dataset.values.dtype.name) == (4, "uint8")
        else:
            n_rows = 3 if dataset.offsets is None else dataset.offsets[-1]
            assert dataset.values.shape == (n_rows, len(set(dataset.names)))
            assert dataset.values.dtype == np.float32
            assert not np.isinf(dataset.values).any()

    def test_earlier_clips_change_nothing(self, settings: ClipSettings, paths: list[str]) -> None:
        extractor = settings.build()
        first, *_, again = (extract_file(extractor, path) for path in (*paths, paths[0]))
        assert first
        np.testing.assert_equal(first, again)

    @pytest.mark.parametrize("content", [b"", bytes(range(256)) * 9], ids=["empty", "noise"])
    def test_a_broken_file_is_named(
        self, settings: ClipSettings, tmp_path: Path, content: bytes
    ) -> None:
        path = tmp_path / f"broken{settings.suffixes[0]}"
        path.write_bytes(content)
        with pytest.raises(InputError, match=path.name):
            extract_file(settings.build(), str(path))


class LearnerContract(Contract):
    """The contract of a learner. It gets handwritten digits, in the shape that it takes."""

    catalog = LEARNERS

    @pytest.fixture
    def settings(self) -> LearnerSettings:
        return LEARNERS.parse({"inputs": ["digits"]} | self.table)

    def test_it_learns_reproducibly_and_survives_the_store(self, settings: LearnerSettings) -> None:
        digits = load_digits()
        shapes = {"images": digits.images[:, None], "sequences": digits.images / 16}
        keep = np.isin(digits.target, (1, 4, 7))
        x, y = shapes.get(settings.takes, digits.data / 16)[keep], digits.target[keep]
        learner = settings.build().fit(x[:400], y[:400])
        assert learner.score(x[400:], y[400:]) > 0.85
        np.testing.assert_allclose(learner.profiles(x[400:]).proba.sum(axis=2), 1)

        torch.manual_seed(123)  # no global seed may matter
        again = settings.build().fit(x[:400], y[:400])
        np.testing.assert_array_equal(again.predict_proba(x), learner.predict_proba(x))

        restored = _saved_and_restored(LEARNERS, settings, learner)
        np.testing.assert_array_equal(restored.predict_proba(x), learner.predict_proba(x))


class AlgorithmContract(Contract):
    """The contract of a search algorithm."""

    catalog = ALGORITHMS

    def test_it_spends_its_budget_and_returns_the_front(self, settings: SearchSettings) -> None:
        outcome, asked = run_algorithm(settings, population=25, generations=12)
        assert [len(bits) for bits in asked] == [25] * 12
        seen = toy_objectives(np.vstack(asked))
        front = seen[NonDominatedSorting().do(seen, only_non_dominated_front=True)]
        if getattr(settings.build(), "single_objective", False):
            front = front[front[:, 0] == front[:, 0].min()]
        assert set(map(tuple, outcome.objectives)) == set(map(tuple, front))
        np.testing.assert_array_equal(outcome.objectives, toy_objectives(outcome.genomes))
        volumes = [entry["hypervolume"] for entry in outcome.history]
        assert volumes == sorted(volumes)
        assert volumes[-1] == pytest.approx(HV(ref_point=np.array([1.1, 1.1]))(seen))

    def test_a_seed_decides_the_whole_search(self, settings: SearchSettings) -> None:
        first, again, other = (run_algorithm(settings, seed=s, generations=8)[1] for s in (1, 1, 2))
        np.testing.assert_array_equal(first, again)
        assert not np.array_equal(first, other)

    @pytest.mark.parametrize("n_bits", [1, 2])
    def test_a_tiny_space_gives_no_empty_mask(self, settings: SearchSettings, n_bits: int) -> None:
        _, asked = run_algorithm(settings, n_bits=n_bits, population=12, generations=12)
        assert len(asked) == 12
        assert np.vstack(asked).any(axis=1).all()


class RuleContract(Contract):
    """The contract of a fusion rule."""

    catalog = RULES

    @pytest.fixture
    def rng(self) -> Generator:
        return np.random.default_rng(0)

    @pytest.fixture
    def rule(self, settings: RuleSettings, rng: Generator) -> Rule:
        return settings.build().fit(*noisy_members(rng), np.arange(120) // 30)

    def test_it_beats_its_members_and_gives_probabilities(self, rule: Rule, rng: Generator) -> None:
        profiles, y = noisy_members(rng, n_samples=600)
        fused = rule.fuse(profiles)
        np.testing.assert_allclose(fused.proba.sum(axis=2), 1)
        assert (fused.votes[0] == y).mean() > (profiles.votes == y).mean(axis=1).max()

    def test_it_survives_the_store(self, settings: Component, rule: Rule, rng: Generator) -> None:
        restored, (profiles, _) = _saved_and_restored(RULES, settings, rule), noisy_members(rng)
        np.testing.assert_array_equal(restored.fuse(profiles).proba, rule.fuse(profiles).proba)

    def test_it_decides_unless_all_members_are_missing(self, rule: Rule, rng: Generator) -> None:
        profiles, y = noisy_members(rng, skill=30)
        profiles.proba[:2] = profiles.proba[:, 0] = np.nan
        fused = rule.fuse(Profiles.of(profiles.proba))
        assert fused.votes[0, 0] == NO_LABEL
        assert (fused.votes[0] == y).mean() > 0.95

    def test_it_keeps_a_class_that_training_lacked(self, rule: Rule, rng: Generator) -> None:
        profiles, y = noisy_members(rng)
        assert rule.fit(profiles.take(y != 1), y[y != 1]).fuse(profiles).proba.shape == (1, 120, 3)

    def test_it_learns_from_often_missing_members(self, rule: Rule, rng: Generator) -> None:
        (train, y), (test, _) = (noisy_members(rng, n_samples=600, skill=8) for _ in range(2))
        for profiles in train, test:
            profiles.proba[rng.random((3, 600)) < 0.3] = np.nan
        train, test = Profiles.of(train.proba), Profiles.of(test.proba)
        fused = rule.fit(train, y).fuse(test)
        np.testing.assert_array_equal(fused.answered, test.answered)
        assert (fused.votes[0] == y)[test.answered].mean() > 0.95


def noisy_members(
    rng: Generator, n_classes: int = 3, n_samples: int = 120, skill: float = 2.5, shift: int = 0
) -> tuple[Profiles, Ints]:
    """Return made-up probabilities of three members, and the true labels.

    The members favour the class that is `shift` places after the true one, by `skill`.
    """
    y = np.arange(n_samples) % n_classes
    weights = 1 + skill * np.eye(n_classes)[(y + shift) % n_classes]
    draws = rng.gamma(weights, size=(3, n_samples, n_classes))
    return Profiles.of(draws / draws.sum(axis=2, keepdims=True)), y


def toy_objectives(bits: Bools) -> Floats:
    """Return two objectives whose true front keeps the last k bits, which weigh the most."""
    weights = np.arange(1, bits.shape[1] + 1)
    return np.column_stack([1 - bits @ weights / weights.sum(), bits.mean(axis=1)])


def run_algorithm(
    settings: SearchSettings,
    objectives: Callable[[Bools], Floats] = toy_objectives,
    n_bits: int = 30,
    seed: int = 0,
    **changes: Any,
) -> tuple[Outcome, list[Bools]]:
    """Search with these changes to the settings. Return the outcome and each generation's masks."""
    settings, asked = settings.model_copy(update=changes), []

    def score(bits: Bools) -> Floats:
        asked.append(bits.copy())
        return objectives(bits)

    algorithm, space = settings.build(), BitStrings(n_bits, are_masks=True)
    return evolve(algorithm, space, score, generations=settings.generations, seed=seed), asked


def _saved_and_restored(catalog: Catalog[Any], settings: Component, estimator: Any) -> Any:
    fitted = Fitted.of(getattr(settings, catalog.key), settings.arguments(), estimator)
    saved = codec.decode(codec.encode(fitted))
    return saved.restore(catalog.build(saved.name, saved.settings))
