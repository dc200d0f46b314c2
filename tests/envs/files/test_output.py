import os
import shutil

import pytest

from rubi_envs import InputError
from rubi_envs.files.documents import read_json, write_document
from rubi_envs.files.marks import LEDGER
from rubi_envs.files.output import check_destination, staged
from tests.support import write


@pytest.fixture(autouse=True, params=["attributes", "ledger"])
def marks(request, monkeypatch):
    if request.param == "ledger":
        for name in ("setxattr", "getxattr"):
            monkeypatch.delattr(os, name, raising=False)


def save(folder, outdated=(), **files):
    with staged(folder, outdated) as scratch:
        for name, text in files.items():
            write(scratch / name, text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != LEDGER}


def test_our_files_are_replaced_even_after_the_folder_moves(tmp_path):
    save(tmp_path / "old", a="1", b="1")
    folder = (tmp_path / "old").rename(tmp_path / "new")
    write(folder / "notes", "mine")
    check_destination(folder, "ab")
    save(folder, a="2", b="2")
    assert contents(folder) == {"a": "2", "b": "2", "notes": "mine"}


@pytest.mark.parametrize(
    "take_over",
    [
        lambda folder: write(folder / "b", "9"),
        lambda folder: (folder / "a").replace(folder / "b"),
        lambda folder: (folder / "b").rename(folder / "c") and (folder / "b").symlink_to("c"),
    ],
    ids=["edited", "renamed", "linked"],
)
def test_a_users_file_stops_all_writing(tmp_path, take_over):
    save(tmp_path, a="0", b="1")
    take_over(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="will not replace b,"):
        check_destination(tmp_path, "ab")
    with pytest.raises(InputError, match="will not replace b,"):
        save(tmp_path, a="2", b="2")
    assert contents(tmp_path) == before


def test_only_our_outdated_files_are_deleted(tmp_path):
    save(tmp_path, a="1", b="1", c="1")
    write(tmp_path / "c", "mine")
    save(tmp_path, "abcd", a="2")
    assert contents(tmp_path) == {"a": "2", "c": "mine"}


def test_unmarked_files_are_taken_over_only_if_all_are_the_same(tmp_path):
    write(tmp_path / "a", "1")
    with pytest.raises(InputError, match="will not replace a,"):
        save(tmp_path, a="1", b="1")
    shutil.copyfile(tmp_path / "a", tmp_path / "b")
    save(tmp_path, a="1", b="1")
    save(tmp_path, a="2", b="2")
    assert contents(tmp_path) == {"a": "2", "b": "2"}


def test_a_failure_leaves_the_old_files(tmp_path):
    save(tmp_path, a="1")
    with pytest.raises(TypeError):
        save(tmp_path, a="2", b=None)
    assert contents(tmp_path) == {"a": "1"}


def test_a_file_that_the_caller_names_is_written_and_is_theirs(tmp_path):
    write_document(write(tmp_path / "a", "old"), [1])
    assert read_json(tmp_path / "a") == [1]
    with pytest.raises(InputError, match="will not replace a,"):
        check_destination(tmp_path, "a")
