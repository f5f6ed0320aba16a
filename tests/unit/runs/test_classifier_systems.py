"""Whole runs with windows, sequence learners, overlap, selected members, raters and repeats."""

import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.model.predictor import MissingModalityWarning
from paretofuse.store import codec
from paretofuse.testing.inline import sweep_inline
from tests.support import edit_table, table_experiment, write

SERIES_EXPERIMENT = """
name = "series"
recipe = "baseline"
corpus = { manifest = "manifest.csv", label = "label", group = "animal", split = "part" }
modalities.fast = { extractor = "sequence-table", path = "fast.csv" }
modalities.slow = { extractor = "sequence-table", path = "slow.csv" }
"""
WINDOWED = {"learners.logistic": {"window": 3, "c": 10}}
SHORT = "087"  # of `fast` it has two steps


def series_experiment(folder):
    """Each of two streams rises or falls, which tells one bit of the class. No mean tells any."""
    rng, number = np.random.default_rng(0), np.arange(96)
    ids, labels = [f"{n:03d}" for n in number], number // 3 % 4
    parts = np.where(number < 72, "train", "test")
    manifest = {
        "id": ids,
        "animal": number // 3,
        "label": np.array([*"abcd"])[labels],
        "part": parts,
    }
    pd.DataFrame(manifest).to_csv(folder / "manifest.csv", index=False)
    for name, bits, fewest in ("fast", labels // 2, 10), ("slow", labels % 2, 5):
        rows = []
        for sample, bit in zip(ids, bits, strict=True):
            steps = 2 if (name, sample) == ("fast", SHORT) else fewest + rng.integers(4)
            line = np.linspace(-1, 1, steps) * (2 * bit - 1)
            rows += [[sample, *(value + rng.normal(0, 0.1, 2))] for value in line]
        table = pd.DataFrame(rows, columns=["id", f"{name}_0", f"{name}_1"])
        table.to_csv(folder / f"{name}.csv", index=False)
    return write(folder / "experiment.toml", SERIES_EXPERIMENT)


def assert_the_saved_model_agrees(result, folder):
    with pytest.warns(MissingModalityWarning, match=f"No fast for {SHORT}"):
        deployed = load_model(f"{result.out}/model").predict(folder / "manifest.csv")[72:]
    np.testing.assert_allclose(deployed.p_a, result.predictions.p_a, atol=1e-5)
    assert deployed.set_index("id").modalities_used[SHORT] == "slow"


def test_sequence_learners_read_the_order_and_a_short_sequence_is_missing(tmp_path, inline):
    members = {
        "markov": {"inputs": ["fast"], "learner": "hmm", "states": 3, "per_step": True},
        "echo": {"inputs": ["slow"], "learner": "esn", "units": 20},
    }
    result = inline(series_experiment(tmp_path), overrides={"members": members})
    assert result.uar > 0.9 > 0.6 > result.systems["Baseline recipe"].scores["uar"]
    assert result.summary["absent"] == {"fast": [SHORT]}
    assert result.summary["too_short"] == {"markov": [SHORT]}
    assert "fewer than the 3 steps that markov needs" in " ".join(result.notices)
    assert_the_saved_model_agrees(result, tmp_path)


def test_every_architecture_is_swept_and_cdt_is_deployed_blind_to_the_test_set(tmp_path, inline):
    experiment, store = series_experiment(tmp_path), tmp_path / "store"
    grid = {"fusion.architecture": ["fct", "cdt", "ctd"], "fusion.rule": ["product", "svm"]}
    cells = inline(experiment, store, by=sweep_inline, overrides=WINDOWED | {"sweep": grid}).cells
    assert cells.uar.min() > 0.9

    fusion = {"architecture": "cdt", "rule": "cluster-templates", "overlap": 0.5}
    before = inline(experiment, store, overrides=WINDOWED | {"fusion": fusion})
    assert before.uar > 0.9
    assert before.summary["overlap"] == 0.5
    assert_the_saved_model_agrees(before, tmp_path)
    edit_table(tmp_path / "slow.csv", lambda t: t.assign(slow_0=t.slow_0.where(t.id < "072", "9")))
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(label=[*t.label[:72], *["a"] * 24]))
    after = inline(experiment, store, overrides=WINDOWED | {"fusion": fusion})
    assert codec.encode(after.bundle) == codec.encode(before.bundle)


def test_on_noise_no_overlap_or_selection_gains_an_inner_score(tmp_path, inline, rng):
    experiment = table_experiment(tmp_path, per_speaker=60, width=10)
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(label=rng.permutation(t.label)))
    memory = {"learner": "KNeighborsClassifier", "params": {"n_neighbors": 1}}
    overrides = {
        "members": {name: memory | {"inputs": [name]} for name in ("left", "right")},
        "fusion.rule": "decision-templates",
        "sweep": {"fusion.overlap": [0.0, 1.0], "fusion.select": [False, True]},
    }
    cells = inline(experiment, by=sweep_inline, overrides=overrides).cells
    assert cells[["inner_uar", "uar"]].to_numpy().max() < 0.33


def test_selection_leaves_a_useless_modality_out(tmp_path, inline):
    experiment = table_experiment(tmp_path)
    pd.DataFrame(np.ones((96, 3))).add_prefix("n").assign(
        id=[f"{n:04d}" for n in range(96)]
    ).to_csv(tmp_path / "flat.csv", index=False)
    overrides = {
        "modalities.flat": {"extractor": "table", "path": "flat.csv"},
        "members": {n: {"inputs": [n], "learner": "logistic"} for n in ("left", "flat", "right")},
        "members.mid": {"inputs": ["left", "right"], "learner": "mid-level"},
        "learners.mid-level": {"components": 3, "reducer": "oja"},
        "fusion": {"select": True, "rule": "bks", "select_by": "product"},
        "evaluation.inner_folds": 2,
    }
    result = inline(experiment, overrides=overrides)
    assert result.uar > 0.85
    assert result.systems["Member mid alone"].scores["uar"] > 0.7
    assert result.members_kept[-1] == list(result.bundle.members)
    assert "flat" not in result.bundle.members
    assert len(result.searches[0].others) == 4
    assert 0 < result.evaluation.scores["fallback_share"] < 0.5
    assert "of its decisions to the average" in " ".join(result.notices)
    predicted = load_model(f"{result.out}/model").predict(tmp_path / "manifest.csv")
    assert set(predicted.modalities_used) == {"left+right"}


def test_raters_train_fuzzy_learners_and_a_named_classifier_is_searched_for(tmp_path, inline):
    experiment = table_experiment(tmp_path)
    doubt = {"a": "b", "b": "a", "c": "d", "d": "c"}
    edit_table(
        tmp_path / "manifest.csv",
        lambda t: t.assign(r1=t.label, r2=["", *t.label[1:]], r3=t.label.map(doubt), label=""),
    )
    both = {"inputs": ["left", "right"]}
    overrides = {
        "corpus": {"manifest": "manifest.csv", "group": "speaker", "raters": ["r1", "r2", "r3"]},
        "members.fuzzy": both | {"learner": "rbf", "centres": 1, "phases": 3},
        "members.trees": both | {"learner": "ExtraTreesClassifier", "select": True},
        "learners.ExtraTreesClassifier.params.n_estimators": 10,
        "search": {"learner": "GaussianNB", "population": 12, "generations": 3},
        "evaluation.outer_folds": 2,
    }
    result = inline(experiment, overrides=overrides)
    assert result.uar > 0.75
    assert "The raters are tied on 1 samples (0000)" in " ".join(result.notices)
    fuzzy = result.systems["Member fuzzy alone"].proba
    most, doubted, *others = fuzzy[4::4].mean(axis=0)  # of class a, which one rater calls b
    assert most > doubted > most / 2 > max(others)
    deployed = load_model(f"{result.out}/model").predict(tmp_path / "manifest.csv")
    assert (deployed.predicted == result.predictions.truth).mean() > 0.9


def test_repeats_average_and_a_patient_counts_once(tmp_path, inline):
    experiment = table_experiment(tmp_path, speakers=6)
    edit_table(
        tmp_path / "manifest.csv",
        lambda t: t.assign(
            speaker=t.speaker + t.label, label=t.label.where(t.speaker != "s0", "a")
        ),
    )
    evaluation = {"unit": "group", "repeats": 3, "outer_folds": 3}
    result = inline(experiment, overrides={"evaluation": evaluation, "use": ["left"]})
    repeats = [repeat["uar"] for repeat in result.summary["repeats"]]
    assert len(set(repeats)) > 1
    assert result.uar == pytest.approx(np.mean(repeats))
    assert result.confusion.to_numpy().sum() == 3 * 24
    assert result.predictions.id.is_unique
    patients = result.predictions.drop_duplicates(["group", "predicted", "p_a"])
    assert len(patients) == 24
    recalls = (patients.truth == patients.predicted).groupby(patients.truth).mean()
    assert recalls.mean() == pytest.approx(repeats[0])
