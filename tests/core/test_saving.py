"""A file is written whole or not at all."""

import errno
import os
import stat
import tempfile
from pathlib import Path

import pytest

from auditor import Plan
from auditor.saving import save_file

resource = pytest.importorskip("resource", reason="needs POSIX limits, links and pipes")
NOBODY = 65534


@pytest.fixture
def old(tmp_path):
    (tmp_path / "plan.json").write_text("old")
    return tmp_path / "plan.json"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["plan.json", "new.json"])
def test_a_full_disk_changes_nothing_and_the_error_names_the_file(old, name):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=name) as caught:
            Plan().save(old.with_name(name))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert contents(old.parent) == {"plan.json": "old"}


def test_an_interrupt_changes_nothing(old, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_file(old, "new")
    assert contents(old.parent) == {"plan.json": "old"}


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(old):
    old.chmod(0o640)
    (link := old.with_name("link")).symlink_to(old.name)
    save_file(link, "≥")
    assert link.is_symlink() and old.read_bytes() == "≥".encode()
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_mode_and_may_have_the_longest_name(old):
    save_file(new := old.with_name("n" * 255), "new")
    assert new.stat().st_mode == old.stat().st_mode


def test_a_read_only_file_is_not_replaced():
    user = os.geteuid()
    os.seteuid(user or NOBODY)  # nothing is read-only to root
    try:
        with tempfile.TemporaryDirectory() as folder:
            save_file(path := Path(folder, "plan.json"), "old")
            path.chmod(0o444)
            with pytest.raises(PermissionError, match=r"plan\.json"):
                save_file(path, "new")
            assert contents(path.parent) == {"plan.json": "old"}
    finally:
        os.seteuid(user)


def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        save_file(pipe, "new")
        assert reader.read() == "new" and pipe.is_fifo()


def test_standard_output_keeps_what_it_already_holds(capfd):
    os.write(1, b"before ")
    save_file("/dev/stdout", "new")
    assert capfd.readouterr().out == "before new"


def test_a_missing_folder_is_reported_under_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/plan\.json"):
        Plan().save(tmp_path / "absent" / "plan.json")
