import json
from pathlib import Path

import numpy as np
import pytest
from evaluation_agents import lowest, never_legal

import coin_envs
from coin_envs import collect, evaluate
from coin_envs.records.game_record import GameRecord

ID = "WhichCoin-v0"


def assert_is_the_match(data, result):
    """Each game's rows must be the actions in the record that `evaluate` wrote, with that game's outcome."""
    assert len(result.records) == len(set(data["games"]))
    for game, (path, outcome) in enumerate(zip(result.records, result.outcomes, strict=True)):
        rows = {name: values[data["games"] == game] for name, values in data.items()}
        steps = [step for step in json.loads(Path(path).read_text())["steps"] if "action" in step]
        assert [
            {"seat": seat, "action": action} for seat, action in zip(rows["seats"], rows["actions"], strict=True)
        ] == steps
        names = GameRecord.load(path).names
        assert [result.agents[agent]["name"] for agent in rows["agents"]] == [names[seat] for seat in rows["seats"]]
        assert rows["returns"].tolist() == [-outcome if agent else outcome for agent in rows["agents"]]
    assert data["action_masks"][np.arange(len(data["actions"])), data["actions"]].all()


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_it_holds_the_match_that_evaluate_plays(id, tmp_path):
    arguments = id, "champion", "search:4", 6, 3
    assert_is_the_match(collect(*arguments), evaluate(*arguments, record=tmp_path))


@pytest.mark.parametrize("a", ["bayes", "search:4:champion", lowest, coin_envs.OpponentPool(["random", "bayes"])])
def test_any_agent_serves_in_any_mode_and_over_several_batches(a, tmp_path, monkeypatch):
    monkeypatch.setattr("coin_envs.evaluation.pairs.GAMES_AT_ONCE", 2)
    options = {"games": 6, "observation": "present", "first": 1}
    assert_is_the_match(collect(ID, a, "greedy", **options), evaluate(ID, a, "greedy", record=tmp_path, **options))


@pytest.mark.parametrize(("id", "mode"), [(ID, "history"), ("TacticalGameFog-v0", "planes")])
def test_an_observation_is_what_the_acting_agent_was_shown(id, mode, tmp_path):
    shown = []

    def watching(observation, mask):
        shown.append((observation.copy(), mask.copy()))
        return lowest(observation, mask)

    np.savez(tmp_path / "data.npz", **collect(id, "greedy", watching, games=4, observation=mode))
    with np.load(tmp_path / "data.npz") as data:
        assert (data["observations"].dtype, data["action_masks"].dtype) == (np.float32, bool)
        for name, values in zip(("observations", "action_masks"), zip(*shown, strict=True), strict=True):
            assert np.array_equal(data[name][data["agents"] == 1], values)


def test_an_illegal_action_is_never_a_row(tmp_path):
    with pytest.warns(UserWarning, match="'never_legal' forfeited 20 of its 20"):
        data = collect(ID, "greedy", never_legal, games=20)
    assert len(data["actions"]) > 0 and not data["agents"].any() and (data["returns"] == 1).all()
    options = {"games": 4, "illegal": "random"}
    replaced = evaluate(ID, "greedy", never_legal, record=tmp_path, **options)
    assert_is_the_match(collect(ID, "greedy", never_legal, **options), replaced)


def test_a_dataset_past_the_limit_is_refused_within_its_first_games():
    calls = []

    def counting(observation, mask):
        calls.append(None)
        return lowest(observation, mask)

    with pytest.raises(ValueError, match="limit of 2 GB"):
        collect(ID, counting, counting, games=10**6, observation="history")
    assert len(calls) < 2000
