"""`--set` reads a value as each shell delivers it."""

import json

import pytest

from coin_envs.commands.console import read_settings

PATHS = [r"runs\best", r"C:\Users\new\x64\1", r"\\server\share\tactical", "runs\\", "é\\ü"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", PATHS)
def test_a_windows_path_arrives_whole(path):
    for text in (path, f'"{path}"', f"'{path}'", json.dumps(path), repr(path)):
        assert read_settings([f"init={text}"]) == {"init": path}, text
    for text in (f"[{path}, greedy]", f'["{path}", "greedy"]', f"['{path}','greedy']", json.dumps([path, "greedy"])):
        assert read_settings([f"league.agents={text}"]) == {"league.agents": [path, "greedy"]}, text


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r'[r"runs\best"]', [r"runs\best"]),
        (r"'it\'s'", "it's"),
        ("it's Bo's", "it's Bo's"),
        ("[search:25,random,]", ["search:25", "random"]),
        ("[64, wide]", [64, "wide"]),
        ("[[1, 2], [3]]", [[1, 2], [3]]),
        ("[[1, 2], [3]", "[[1, 2], [3]"),
        ("[]", []),
        ("1e3", 1000),
        ("None", None),
    ],
)
def test_other_values(text, value):
    assert read_settings([f"key={text}"]) == {"key": value}


def test_a_folder_that_is_named_like_a_list_is_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "[old]").mkdir()
    assert read_settings(["init=[old]"]) == {"init": "[old]"}
