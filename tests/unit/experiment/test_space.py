import tomllib
from collections import Counter

import numpy as np
import pytest

from paretofuse.api.launch import make_request
from paretofuse.errors import InputError
from paretofuse.experiment.space import read_space
from paretofuse.experiment.studies import Study
from paretofuse.runs.plans import plan_sweep
from tests.support import clip_experiment, planned_run, table_experiment


def space(text):
    return read_space(tomllib.loads(text), "study.toml")


def plan(experiment, sweep):
    store = experiment.parent / "store"
    return planned_run(
        make_request(experiment, store=store, overrides={"sweep": sweep}), plan_sweep
    )


def test_a_grid_takes_lists_and_ranges_under_quoted_or_nested_keys():
    cells = space("""
        "fusion.rule" = ["vote", "svm", "vote"]
        seed = { low = 1, high = 2 }
        learners.logistic.c = { low = 0.1, high = 0.3, step = 0.1 }
    """).grid()
    assert [tuple(cell.values()) for cell in cells] == [
        (rule, seed, c) for rule in ("vote", "svm") for seed in (1, 2) for c in (0.1, 0.2, 0.3)
    ]


def test_a_sample_follows_its_ranges_and_a_larger_one_starts_with_the_same_cells():
    text = 'a = { low = 0.001, high = 10, log = true }\nb = { low = 1, high = 3 }\nc = ["x", "y"]\n'
    few, many = (list(space(f"{text}trials = {n}").sample(seed=0)) for n in (10, 3000))
    assert many[:10] == few
    assert np.histogram(np.log10([cell["a"] for cell in many]), range(-3, 2))[0].min() > 680
    counts = Counter((cell["b"], cell["c"]) for cell in many)
    assert sorted(counts) == [(b, c) for b in (1, 2, 3) for c in "xy"]
    assert min(counts.values()) > 430


def test_a_sample_larger_than_its_space_is_the_whole_space_once():
    assert sorted(c["a"] for c in space("a = [1, 2, 3]\ntrials = 50").sample(seed=0)) == [1, 2, 3]


def test_a_study_closes_in_on_the_best_and_repeats_itself():
    def explore():
        text = 'x = { low = 0.0, high = 1.0 }\nuse = [["a"], ["a", "b"]]\nstrategy = "optuna"'
        study, asked = Study(space(f"{text}\ntrials = 60"), seed=0), []
        for _ in range(15):
            asked += (cells := study.ask(4))
            study.tell([None if c["x"] < 0.1 else len(c["use"]) - abs(c["x"] - 0.7) for c in cells])
        return asked

    asked = explore()
    assert np.median([abs(cell["x"] - 0.7) for cell in asked[-20:]]) < 0.15  # at random, 0.25
    assert asked == explore()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({}, "sweeps nothing"),
        ({"fusion.rul": ["vote"]}, "fusion.rul: unknown key. Did you mean 'rule'"),
        ({"fusion.rule": ["vote", "svn"]}, "no rule is called 'svn'"),
        ({"fusion.rule": ["svm", "vote"], "fusion.c": [1, 2]}, "fusion.c: unknown key"),
        ({"fusion.rule": "vote"}, "sweep.fusion.rule: give a list"),
        ({"seed": {"low": 1, "hihg": 2}}, "sweep.seed.hihg: unknown key. Did you mean 'high'"),
        ({"seed": {"low": 0, "high": 10**9}}, "1,000,000,001 cells.*limit is 25,000.*trials"),
        ({"learners.logistic.c": {"low": 0.1, "high": 1}}, "has no `step`.*trials"),
        ({"seed": [1], "strategy": "optuna"}, "`trials` goes with"),
        ({"modalities.left.path": ["left.csv", "gone.csv"]}, "gone.csv: there is no such file"),
        (
            {
                "search.algorithm": ["nsga2", "selfcomoga"],
                "search.population": [60, 8],
                "strategy": "optuna",
                "trials": 5,
            },
            "search.population: Input should be greater than or equal to 12, not 8",
        ),
        ({"corpus.drop": ["a", "b"], "strategy": "optuna", "trials": 5}, "cannot be ranked"),
    ],
)
def test_a_bad_cell_is_refused_before_any_work(tmp_path, sweep, message):
    with pytest.raises(InputError, match=message):
        plan(table_experiment(tmp_path), sweep)


def test_a_plan_with_too_many_stages_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("paretofuse.pipeline.sweep.MAX_STAGES", 100)
    with pytest.raises(InputError, match=r"over 100 stages.*trials"):
        plan(table_experiment(tmp_path), {"learners.logistic.c": {"low": 1, "high": 50}})


def test_the_papers_144_cells_need_12_searches_and_4_cnns_in_each_fold(tmp_path, clips):
    job = plan(
        clip_experiment(tmp_path, clips),
        {
            "use": [["markers", "frames"], ["audio", "frames"], ["markers", "audio", "frames"]],
            "search.algorithm": ["spea", "nsga2", "vega", "selfcomoga"],
            "fusion.rule": ["vote", "average", "svm"],
            "modalities.frames.size": [40, 50, 70, 100],
        },
    )
    assert len(set(job.plan.output_keys)) == 144
    steps = Counter(
        s.step for s in job.plan.graph.with_ancestors(job.plan.output_keys) if s.fold == "fold 1"
    )
    assert steps["Select features for ensemble"] == steps["Design networks for ensemble"] == 12
    assert steps["Train frames-cnn"] == steps["Cross-fit frames-cnn"] == 4
