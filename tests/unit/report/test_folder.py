"""A folder of results is claimed, is replaced as a whole, and loses no file of the user's."""

import io
import json
import os
from contextlib import suppress
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from paretofuse.errors import InputError, StorageError
from paretofuse.report.folder import (
    RUN_FILES,
    check_evaluation_folder,
    claimed_folder,
    for_writing,
    write_evaluation_files,
)
from paretofuse.report.naming import folder_name, slug
from paretofuse.report.spreadsheet import check_replaceable, to_csv, write_predictions
from paretofuse.store import digests, documents, files
from tests.support import write


def contents(folder):
    paths = {entry.url[len(folder) + 1 :] for entry in files.entries(folder, deep=True)}
    return {path: files.read(f"{folder}/{path}") for path in paths if not path.startswith(".")}


def results(data, *exhibits):
    return dict.fromkeys([*RUN_FILES, *exhibits], data)


def run(asked, data, *exhibits, name="study"):
    with claimed_folder(asked, name, RUN_FILES) as url, for_writing(url) as folder:
        places = folder.places_for(dict.fromkeys(exhibits, data))
        folder.replace(name, results(data, *places.values()))
    return url


def claim(asked, name="study"):
    with claimed_folder(asked, name, RUN_FILES) as url:
        return url


class TestResultsFolder:
    """The integration tests repeat these on S3."""

    @pytest.fixture
    def out(self, tmp_path):
        return f"{tmp_path}/out"

    @pytest.mark.parametrize(
        "path", ["predictions.csv", "summary.json", "model/README.md", "model"]
    )
    def test_a_users_file_is_refused_at_the_start_and_nothing_is_added(self, out, path):
        files.write(f"{out}/{path}", b"mine")
        with pytest.raises(InputError, match=f"would be lost: {path}"):
            claim(out)
        assert [entry.url for entry in files.entries(out, deep=True)] == [f"{out}/{path}"]

    def test_a_rerun_replaces_its_own_results_and_no_other_file(self, out):
        theirs = {"notes.txt": b"x", "model/weights.pt": b"x", "figures/copy.svg": b"old"}
        for path, data in theirs.items():
            files.write(f"{out}/{path}", data)
        run(out, b"old", "figures/a.svg", "figures/b.svg", "sweep.csv")
        files.write(f"{out}/figures/b.svg", b"edited")
        run(out, b"new", "tables/a.csv")
        assert contents(out) == theirs | {"figures/b.svg": b"edited"} | results(
            b"new", "tables/a.csv"
        )

    def test_an_edited_result_is_kept_even_if_it_is_edited_during_the_run(self, out):
        run(out, b"old")
        with claimed_folder(out, "study", RUN_FILES):
            files.write(f"{out}/predictions.csv", b"corrected")
            with pytest.raises(InputError, match=r"predictions\.csv"), for_writing(out) as folder:
                folder.replace("study", results(b"new"))
        with pytest.raises(InputError, match="made or edited"):
            claim(out)
        assert contents(out) == results(b"old") | {"predictions.csv": b"corrected"}

    def test_a_folder_is_one_experiments_from_the_start_of_its_run(self, out):
        with (
            claimed_folder(out, "study", RUN_FILES),
            pytest.raises(InputError, match="another folder"),
        ):
            claim(out, "other")
        assert not files.names_in(out)
        run(out, b"old")
        with pytest.raises(InputError, match="results of the experiment 'study'"):
            claim(out, "other")
        with pytest.raises(InputError, match="results of the experiment 'study'"):
            check_evaluation_folder(out)

    def test_results_without_a_ledger_are_replaced_and_a_copy_is_kept(self, out):
        summary = json.dumps(
            {"name": "study", "protocol": "3 folds", "stages_computed": 9}
        ).encode()
        for path, data in (
            results(b"perhaps edited", "figures/a.svg") | {"summary.json": summary}
        ).items():
            files.write(f"{out}/{path}", data)
        figure = ["figures/a.svg", digests.of_bytes(b"perhaps edited")]
        documents.write(f"{out}/.exhibits.json", {"written": [figure]})
        run(out, b"new")
        assert contents(out) == results(b"new")
        assert files.read(f"{out}/.earlier/predictions.csv") == b"perhaps edited"

    def test_predictions_replace_only_unedited_predictions(self, out):
        url = f"{out}/new.csv"
        table = pd.DataFrame(
            {"id": ["1"], "predicted": "a", "p_a": 0.9, "modalities_used": "voice"}
        )
        write_predictions(url, table)
        write_predictions(url, table.assign(p_a=0.8))
        files.write(url, files.read(url).replace(b",a,0.8", b",b,0.8"))
        with pytest.raises(InputError, match="changed since it was written"):
            check_replaceable(url)
        files.write(f"{out}/copy.csv", files.read(url))
        check_replaceable(f"{out}/copy.csv")
        files.write(f"{out}/copy.csv", b"id,predicted,my_verdict\n1,a,wrong\n")
        with pytest.raises(InputError, match="other data"):
            check_replaceable(f"{out}/copy.csv")


def test_a_figure_goes_beside_a_users_file_of_its_name(tmp_path):
    mine, out = write(tmp_path / "figures/a.svg", b"mine"), str(tmp_path)
    for data in b"first", b"second":
        run(out, data, "figures/a.svg")
        assert contents(out) == results(data, "figures/a.new.svg") | {"figures/a.svg": b"mine"}
    mine.unlink()
    run(out, b"third", "figures/a.svg")
    assert contents(out) == results(b"third", "figures/a.svg")


def test_runs_that_start_together_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (
        claimed_folder(None, "речь", RUN_FILES) as first,
        claimed_folder(None, "b", RUN_FILES) as second,
        claimed_folder(None, "b", RUN_FILES) as third,
    ):
        assert [Path(url).name for url in (first, second, third)] == ["out", "out-b", "out-b-2"]
    assert not list(tmp_path.iterdir())


def test_an_evaluation_replaces_only_an_unedited_evaluation(tmp_path):
    mine, out = write(tmp_path / "notes.txt", "mine"), str(tmp_path)
    for data in b"first", b"second":
        write_evaluation_files(out, {"predictions.csv": data, "summary.json": data})
    assert (mine.read_text(), contents(out)["summary.json"]) == ("mine", b"second")
    write(tmp_path / "predictions.csv", "corrected")
    with pytest.raises(InputError, match=r"predictions\.csv"):
        check_evaluation_folder(out)


@pytest.mark.parametrize("fault", ["interrupt", "kill"])
def test_wherever_writing_stops_old_and_new_results_never_mix(tmp_path, monkeypatch, fault):
    monkeypatch.setattr("os.fsync", lambda _: None)
    old, new, seen = results(b"old", "sweep.csv"), results(b"new", "tables/a.csv"), []
    real = files.connect
    for doomed in count(0, 3):
        out, calls = str(tmp_path / str(doomed)), count()
        run(out, b"old", "sweep.csv")

        def connect(url, calls=calls, doomed=doomed):
            number = next(calls)
            if number == doomed or (number > doomed and fault == "kill"):
                raise KeyboardInterrupt
            return real(url)

        with for_writing(out) as folder, monkeypatch.context() as patch:
            patch.setattr(files, "connect", connect)
            with suppress(KeyboardInterrupt):
                folder.replace("study", new)
        left = {path: data for path, data in contents(out).items() if path in old | new}
        assert len(set(left.values())) <= 1
        assert left in (old, new) or (fault == "kill" and "summary.json" not in left)
        seen.append(left)
        run(out, b"third", "tables/b.csv")
        assert contents(out) == results(b"third", "tables/b.csv")
        if next(calls) <= doomed:
            break
    assert (seen[0], seen[-1]) == (old, new)


def test_a_full_disk_leaves_the_earlier_results(tmp_path, monkeypatch):
    out, real = run(str(tmp_path), b"old"), files.write

    def write_until_full(url, data, flush=False):
        if "report.html" in url:
            raise StorageError("No space left on device")
        real(url, data, flush)

    monkeypatch.setattr(files, "write", write_until_full)
    with pytest.raises(StorageError):
        run(out, b"new")
    assert contents(out) == results(b"old")


def test_predictions_do_not_take_the_place_of_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not an ordinary file"):
        check_replaceable(str(tmp_path / "pipe"))


def test_a_carriage_return_in_a_cell_starts_no_row():
    table = pd.DataFrame({"id": ["a\r=1+1", "b"], "p_a": [0.25, 0.5]})
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(to_csv(table))), table)


def test_different_names_have_different_slugs_and_folders():
    names = ["речь", "эмоции", "experiment", "a-b", "a_b", "a b", "a/b", "A-b", "..", "я" * 200]
    for form in slug, folder_name:
        assert len({*map(form, names)}) == len(names)
        assert all(len(form(name).encode()) < 255 for name in names)
        assert form("study-2") == "study-2"
    assert all(slug(name).replace("-", "").isalnum() and slug(name).isascii() for name in names)
