"""Files that another program has open, and text in the encodings that Windows' tools write."""

import errno
import os
from pathlib import Path
from unittest import mock

import pytest

from coin_envs.utils import files

windows_only = pytest.mark.skipif(os.name != "nt", reason="only Windows protects an open file")


class Scanner:
    """Keeps a file from being replaced or removed for some seconds, as any reader does on Windows.

    The seconds pass only when the code under test sleeps, and that takes no real time.
    """

    def __init__(self, monkeypatch, path, seconds):
        self.seconds_left = seconds
        self._path = path
        monkeypatch.setattr(files.time, "sleep", self._sleep)
        for name in ("replace", "unlink"):
            monkeypatch.setattr(Path, name, self._guarded(getattr(Path, name)))

    def _sleep(self, seconds):
        self.seconds_left -= seconds

    def _guarded(self, change):
        def guarded(*paths, **options):
            if self._path in paths and self.seconds_left > 0:
                raise PermissionError(errno.EACCES, "Access is denied")
            return change(*paths, **options)

        return guarded


@pytest.fixture
def path(tmp_path):
    return files.write_atomically(tmp_path / "run.json", "old")


@windows_only
def test_a_file_is_replaced_once_a_scanner_has_closed_it(path, monkeypatch):
    Scanner(monkeypatch, path, seconds=5)
    assert files.write_atomically(path, "new").read_text() == "new"


@windows_only
def test_a_file_is_removed_once_a_scanner_has_closed_it(path, monkeypatch):
    Scanner(monkeypatch, path, seconds=5)
    files.remove(path)
    assert not path.exists()


def test_a_file_that_stays_open_is_named_and_kept(path, monkeypatch):
    scanner = Scanner(monkeypatch, path, seconds=60)
    with pytest.raises(PermissionError, match=r"open in another program.*run\.json"):
        files.write_atomically(path, "new")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
    assert (scanner.seconds_left < 60) == (os.name == "nt")


def test_a_folder_in_the_way_is_named_as_one(tmp_path):
    with pytest.raises(IsADirectoryError):
        files.write_atomically(tmp_path, "new")


def test_a_folder_that_denies_writing_is_named_after_one_try(tmp_path):
    denial = PermissionError(errno.EACCES, "Access is denied")
    with mock.patch("os.open", side_effect=[denial]), pytest.raises(PermissionError) as refusal:
        files.output_folder("out", tmp_path)
    assert refusal.value.filename == str(tmp_path)


@windows_only
def test_a_file_that_is_really_open_is_waited_for(path, monkeypatch):
    with path.open() as reader:
        monkeypatch.setattr(files.time, "sleep", lambda _: reader.close())
        files.write_atomically(path, "new")
        assert reader.closed
    assert path.read_text() == "new"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(path, encoding, line_end):
    path.write_bytes(f"# é 🪙{line_end}id = 1{line_end}".encode(encoding))
    assert files.read_text(path, 100, "a config") == "# é 🪙\nid = 1\n"


def test_text_in_another_encoding_is_refused(path):
    path.write_bytes("# é".encode("cp1252"))
    with pytest.raises(ValueError, match="save it as UTF-8"):
        files.read_text(path, 100, "a config")
