"""Game records, their replay, and video."""

import json
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from commands import output_of
from damage import damaged_bytes, damaged_json
from PIL import Image
from sample_games import last_info

import coin_envs
from coin_envs.records.game_record import GameRecord
from coin_envs.records.scenes import Story

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.json"


def recorded(folder, id, seed=1, **options):
    env = coin_envs.RecordGames(gym.make(id, **options), folder)
    info = last_info(env, seed)
    (path,) = folder.glob("*.json")
    return path, env, info


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_the_wrappers_record_replays_to_the_same_end(tmp_path, id):
    path, env, info = recorded(tmp_path, id, max_turns=4, render_mode="ansi")
    record = GameRecord.load(path)
    end = Story.of(record, 0).scenes[-1]
    assert (record.names, record.game.max_turns) == (("learner", "greedy"), 4)
    assert (end.events[-1]["outcome"], end.position.reason, end.text()) == (
        info["outcome"],
        info["reason"],
        env.render(),
    )
    assert record.to_json() == path.read_text()


def test_a_forfeit_is_recorded(tmp_path, capsys):
    env = coin_envs.RecordGames(gym.make("TacticalGame-v0"), tmp_path)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="illegal"):
        env.step(200)
    (path,) = tmp_path.iterdir()
    assert "illegal action" in output_of(capsys, "replay", path)


def test_the_first_format_still_replays():
    end = Story.of(GameRecord.load(FIXTURE), None).scenes[-1].position
    assert {"winner": end.winner, "reason": end.reason} == json.loads(FIXTURE.read_text())["result"]


def test_replay_shows_each_seat_only_its_own_looks(capsys):
    told = {view: output_of(capsys, "replay", FIXTURE, "--view", view) for view in ("0", "1", "all")}
    for seat in "01":
        assert "You move to space" in told[seat]
        assert not [line for line in told[seat].splitlines() if line.startswith("The opponent moves") and ":" in line]
        assert [line for line in told["all"].splitlines() if line.startswith(f"Seat {seat} moves") and ":" in line]


@pytest.mark.parametrize("id", ["WhichCoin-v0", "TacticalGameFog-v0"])
def test_replay_exports_a_gif(tmp_path, capsys, id):
    path, *_ = recorded(tmp_path, id, max_turns=2)
    output_of(capsys, "replay", path, "--gif", tmp_path / "game.gif", "--view", "0")
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.size == (640, 720)
        assert 3 < gif.n_frames < len(Story.of(GameRecord.load(path), 0).scenes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data["steps"][4].update(action=38), "step 5: 38 is not a legal action"),
        (lambda data: data["steps"][0].update(chance=30), "step 1: chance"),
        (lambda data: data["steps"].pop(3), "step 4: expected a chance outcome"),
        (lambda data: data["steps"].append({"chance": 0}), r"step \d+: the game is already over"),
        (lambda data: data["steps"].pop(), r"step \d+ leaves an unfinished game"),
        (lambda data: data.update(format_version=2), "format version 2"),
        (lambda data: data.update(id="Chess-v0"), "WhichCoin-v0"),
        (lambda data: data.update(padding="x" * 2**24), "16 MB"),
    ],
)
def test_a_damaged_record_is_refused_with_the_step_at_fault(tmp_path, change, message):
    data = json.loads(FIXTURE.read_text())
    change(data)
    (tmp_path / "bad.json").write_text(json.dumps(data))
    with pytest.raises(ValueError, match=f"bad.json: .*{message}"):
        GameRecord.load(tmp_path / "bad.json")


@pytest.mark.parametrize(
    "content", [b"{}", b"[1]", b"hello", b"\x89PNG", (FIXTURE.parent / "match-v1.json").read_bytes()], ids=range(5)
)
def test_another_kind_of_file_is_said_not_to_be_a_game_record(tmp_path, content):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(ValueError, match=r"other\.json: not a game record"):
        GameRecord.load(tmp_path / "other.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "saved.json").write_bytes(FIXTURE.read_text().replace("\n", "\r\n").encode(encoding))
    assert GameRecord.load(tmp_path / "saved.json").steps == GameRecord.load(FIXTURE).steps


@pytest.mark.property
def test_a_fuzzed_record_replays_or_is_refused_by_name(tmp_path):
    rng, path, refused = random.Random(0), tmp_path / "fuzzed.json", 0
    for trial in range(400):
        as_json = json.dumps(damaged_json(json.loads(FIXTURE.read_text()), rng)).encode()
        path.write_bytes(as_json if trial % 2 else damaged_bytes(FIXTURE.read_bytes().ljust(900), rng))
        try:
            Story.of(GameRecord.load(path), None)
        except ValueError as error:
            assert path.name in str(error) and str(error).isprintable(), repr(error)
            refused += 1
    assert 300 < refused < 400


def test_record_video_works(tmp_path):
    env = gym.wrappers.RecordVideo(gym.make("WhichCoinMini-v0", render_mode="rgb_array"), str(tmp_path / "videos"))
    last_info(env, seed=0)
    env.close()
    (video,) = (tmp_path / "videos").iterdir()
    assert video.read_bytes()[4:8] == b"ftyp"


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_the_window_shows_the_rgb_array(id):
    import pygame

    window, array = (gym.make(id, render_mode=mode) for mode in ("human", "rgb_array"))
    window.reset(seed=0), array.reset(seed=0)
    surface = window.stepper.renderer._window._window.get_surface()  # pygame has no list of its windows
    np.testing.assert_array_equal(pygame.surfarray.array3d(surface).swapaxes(0, 1), array.render())
    assert len(np.unique(array.render().reshape(-1, 3), axis=0)) > 50
    window.close()
