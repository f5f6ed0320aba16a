"""A key covers the code that can change a result, and nothing else."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import paretofuse
from paretofuse.engine import code, worker
from paretofuse.engine.graph import keys_in
from paretofuse.testing.inline import run_inline
from tests.support import clip_experiment, write

STAGES = {
    "extract": ["features.shards:extract_shard", "features.audio.smile:OpenSmile"],
    "train": ["pipeline.members:fit_member", "learners.kernel:KernelMachine"],
    "score": ["pipeline.scores:evaluate"],
}
HARMLESS = {
    "a comment": ("errors.py", "class InputError", "# A remark.\nclass InputError"),
    "a new error": (
        "errors.py",
        "class InputError",
        "class NewError(Exception): ...\nclass InputError",
    ),
    "layout": ("learners/ridge.py", "import numpy as np\n", "import numpy as np\n\n\n"),
    "a docstring": ("features/audio/smile.py", '"""', '"""Reworded. '),
    "a message": ("pipeline/member_inputs.py", "a training set holds", "this training set has"),
    "an annotation": ("learners/kernel.py", "n_columns: int", "n_columns: int | float"),
    "a catalog's line": ("learners/catalog.py", '"hmm":', '"new": HmmSettings, "hmm":'),
    "a description": ("features/catalog.py", "What turns the files", "That which turns files"),
    "storage": ("store/codec.py", "def encode(", "def unused(): ...\ndef encode("),
    "an unused function": (
        "learners/ridge.py",
        "class RidgeProblem",
        "def unused(): ...\nclass RidgeProblem",
    ),
    "planning": ("pipeline/members.py", 'f"Train {spec.name}"', 'f"Fit {spec.name}"'),
}
COMPUTATIONS = {
    "a constant": ("learners/ridge.py", "SCALE = 15", "SCALE = 16", {"train"}),
    "a helper": ("learners/kernel.py", "length**0.5", "length**0.4", {"train"}),
    "an import": ("learners/kernel.py", "import dct,", "import dst as dct,", {"train"}),
    # Scoring looks up a target, whose other methods take a whole model.
    "a method": ("values/models.py", "(x - self.mean)", "(x + self.mean)", {"train", "score"}),
    "a target": ("targets/events/target.py", "matched + 1", "matched + 2", {"score"}),
    "a refusal's condition": ("pipeline/member_inputs.py", "])) < 2", "])) < 3", {"train"}),
    "the interval": ("evaluation/intervals.py", "TAIL = 0.025", "TAIL = 0.05", {"score"}),
    "code run on import": ("features/audio/smile.py", "\nSINK", "\nprint()\nSINK", {"extract"}),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "paretofuse"
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(paretofuse.__file__).parent, folder, ignore=ignore)


@pytest.fixture(scope="module")
def changed_by(source):
    """The stages whose code an edit changes, in a copy of the source."""

    def forget():
        for cached in code.find_module, code.identify, code._look_up:
            cached.cache_clear()

    def digests():
        forget()
        return {
            name: code.identify(tuple(f"paretofuse.{address}" for address in addresses)).digest
            for name, addresses in STAGES.items()
        }

    def changed_by(file, old, new):
        text = (source / file).read_text()
        assert old in text
        (source / file).write_text(text.replace(old, new, 1))
        try:
            with patch.object(paretofuse.__spec__, "submodule_search_locations", [str(source)]):
                return {name for name, digest in digests().items() if digest != before[name]}
        finally:
            (source / file).write_text(text)
            forget()

    before = digests()
    return changed_by


@pytest.mark.parametrize("edit", HARMLESS)
def test_a_harmless_edit_keeps_the_keys(changed_by, edit):
    assert changed_by(*HARMLESS[edit]) == set()


@pytest.mark.parametrize("edit", COMPUTATIONS)
def test_an_edit_to_a_computation_changes_the_keys_of_just_its_stages(changed_by, edit):
    *change, stages = COMPUTATIONS[edit]
    assert changed_by(*change) == stages


def test_a_plug_ins_modules_count_whole_with_their_sentences(tmp_path):
    def digest(helper):
        write(tmp_path / "lab/__init__.py", "")
        write(tmp_path / "lab/rule.py", "import lab.helper\nclass Rule: ...\n")
        write(tmp_path / "lab/helper.py", helper)
        script = "from paretofuse.engine.code import identify as i; print(i(('lab.rule:Rule',))[0])"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    first = digest('PROMPT = "A photo of a happy person."')
    assert digest('"""A docstring."""\nPROMPT = "A photo of a happy person."  # why') == first
    assert digest('PROMPT = "A photo of a sad person."') != first


def test_every_function_that_a_stage_runs_is_in_its_key(tmp_path, clips, monkeypatch):
    root, evaluate, missed = Path(paretofuse.__file__).parent, worker.evaluate, set()
    covers = {}

    def traced(store, call, /, **supplied):
        ran = set()
        if sys.getprofile() or "fan_out" in supplied:  # a search's loop calls the engine back
            return evaluate(store, call, **supplied)
        sys.setprofile(lambda frame, event, _: event == "call" and ran.add(frame.f_code))
        try:
            return evaluate(store, call, **supplied)
        finally:
            sys.setprofile(None)
            # A stage's key also covers the code behind its inputs, such as a member's learner.
            behind = (covers.get(key, ()) for key in keys_in(call.inputs))
            covered = covers[call.key] = set(code.reachable(call.code.addresses)[0]).union(*behind)
            for each in (c for c in ran if c.co_filename.startswith(str(root))):
                parts = Path(each.co_filename).relative_to(root.parent).with_suffix("").parts
                address = f"{'.'.join(parts)}:{each.co_qualname.partition('.')[0]}"
                is_function = each.co_flags & inspect.CO_OPTIMIZED  # and no body run on import
                if address not in covered and is_function and each.co_qualname[0] != "<":
                    missed.add((call.function, address))

    monkeypatch.setattr(worker, "evaluate", traced)
    overrides = {"recipe": "auto", "evaluation.outer_folds": 2, "evaluation.inner_folds": 2}
    experiment = clip_experiment(tmp_path, clips)
    run_inline(experiment, out=tmp_path / "out", store=tmp_path / "store", overrides=overrides)
    neutral = (*code.NEUTRAL_MODULES, "paretofuse.engine.")
    assert sorted(m for m in missed if not m[1].replace(":", ".").startswith(neutral)) == []
