"""Stale figures and tables go, and a user's own files stay."""

import pytest

from paretofuse.report import exhibits
from paretofuse.report.exhibits import write_exhibits
from tests.support import write


def contents(folder):
    found = (file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def test_only_what_we_wrote_and_nobody_changed_is_removed(tmp_path):
    names = "figures/a.svg", "figures/b.svg", "tables/a.csv", "sweep.csv"
    write_exhibits(str(tmp_path), dict.fromkeys(names, b"old"))
    theirs = {"figures/b.svg": b"edited", "figures/copy.svg": b"old", "tables/mine/x.csv": b"x"}
    for name, data in theirs.items():
        write(tmp_path / name, data)
    write_exhibits(str(tmp_path), {"tables/a.csv": b"new"})
    assert contents(tmp_path) == theirs | {"tables/a.csv": b"new"}


def test_ours_goes_beside_a_users_file_of_its_name(tmp_path):
    mine = write(tmp_path / "figures/a.svg", b"mine")
    for data in b"first", b"second":
        places = write_exhibits(str(tmp_path), {"figures/a.svg": data})
        assert places == {"figures/a.svg": "figures/a.new.svg"}
        assert contents(tmp_path) == {"figures/a.svg": b"mine", "figures/a.new.svg": data}
    mine.unlink()
    write_exhibits(str(tmp_path), {"figures/a.svg": b"third"})
    assert contents(tmp_path) == {"figures/a.svg": b"third"}


def test_a_run_that_dies_while_writing_disowns_nothing(tmp_path, monkeypatch):
    write_exhibits(str(tmp_path), {"tables/a.csv": b"1", "tables/b.csv": b"1"})
    real = exhibits.files.write

    def die_at_b(url, data):
        if url.endswith("b.csv"):
            raise OSError
        real(url, data)

    with monkeypatch.context() as patch:
        patch.setattr(exhibits.files, "write", die_at_b)
        with pytest.raises(OSError):  # noqa: PT011
            write_exhibits(str(tmp_path), {"tables/a.csv": b"2", "tables/b.csv": b"2"})
    write_exhibits(str(tmp_path), {"tables/c.csv": b"3"})
    assert contents(tmp_path) == {"tables/c.csv": b"3"}
