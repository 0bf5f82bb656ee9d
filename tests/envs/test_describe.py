"""`describe` and events."""

import json

import gymnasium as gym
import numpy as np
import pytest
from sample_games import IDS_AND_MODES, pick

import coin_envs


@pytest.mark.parametrize(("id", "mode"), IDS_AND_MODES)
def test_the_named_parts_cover_the_observation(id, mode):
    names, (observation, _) = coin_envs.describe(id, observation=mode), gym.make(id, observation=mode).reset(seed=0)
    np.testing.assert_array_equal(np.concatenate([observation[where] for where in names.slices.values()]), observation)
    assert names.observation.split(observation)["to_act"].all()


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_actions_go_to_words_and_parts_and_back(id):
    names = coin_envs.describe(id)
    for action in range(gym.make(id).action_space.n):
        assert names.action(names.action_words(action).upper()) == names.action(**names.action_parts(action)) == action
    with pytest.raises(ValueError, match="has no action"):
        names.action("castle")


def test_actions_have_the_numbers_of_the_rules():
    which, tactical = coin_envs.describe("WhichCoin-v0"), coin_envs.describe("TacticalGame-v0")
    words = ["move to space 15", "land on A", "pick A and C", "pick E and F", "put back", "swap"]
    assert list(map(which.action, words)) == [15, 16, 23, 36, 37, 38]
    assert tactical.action(type="move", coin=1, offset=(-2, -1)) == 8 + 24 + 1
    assert tactical.action(type="attack", coin=2, target=3) == 152 + 12 + 3
    assert tactical.action(type="push", coin=1, target=5) == 199


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_events_are_json_and_end_with_the_outcome(id):
    env, rng = gym.make(id, events=True), np.random.default_rng(0)
    _, info = env.reset(seed=2)
    while "outcome" not in info:
        info = env.step(pick(info["action_mask"], rng))[4]
        assert json.loads(json.dumps(info["events"])) == info["events"]
    assert [info["events"][-1][key] for key in ("type", "outcome", "reason")] == [
        "end",
        info["outcome"],
        info["reason"],
    ]


def test_events_tell_what_the_seat_saw_since_its_last_decision():
    env = gym.make("WhichCoin-v0", opponent=lambda observation, mask: 2, events=True)
    env.reset(seed=0, options={"first": 0, "dice": [3, 1, 0], "coins": [4, 1, 2, 3, 0, 5], "targets": [0, 1]})
    assert [event["text"] for event in env.step(0)[4]["events"]] == [
        "You move to space 0 and look at A: the 4.",
        "The opponent rolls an ace.",
        "The opponent moves to space 2 and looks at F.",
        "You roll a null.",
    ]
