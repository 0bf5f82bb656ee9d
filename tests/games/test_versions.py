"""An id's rules, observations, actions and default opponent never change: a change makes a new version of the id."""

import hashlib

import gymnasium as gym
import numpy as np
import pytest

import coin_envs

DIGESTS = {
    "WhichCoin-v0": "732c9a835d23b9bf",
    "WhichCoinMini-v0": "d45a21ccf187b486",
    "TacticalGame-v0": "faa4750d6437de5b",
    "TacticalGame6x6-v0": "33d8166c1e56593e",
    "TacticalGameFog-v0": "8742d0b568ca662d",
}
LATER_MODES = {("WhichCoin-v0", "clues"): "b8eb0ef76f3ee4cf", ("WhichCoinMini-v0", "clues"): "fde4523803f7701e"}


def digest_of(id, modes):
    """Seeded games between two `greedy` bots, as both seats see them in each mode, and games as a learner sees them."""
    digest = hashlib.sha256()

    def take(*arrays):
        for array in arrays:
            # The unusual scale keeps simple fractions away from rounding boundaries, where CPUs could disagree.
            digest.update(np.rint(np.asarray(array, np.float64) * 997.3).astype("<i2").tobytes())

    for mode in modes:
        env, greedy = coin_envs.aec_env(id, observation=mode), coin_envs.load_agent("greedy", id)
        games = env.stepper.games
        for seed in range(25 if mode == modes[0] else 3):
            env.reset(seed=seed)
            while (seat := games.status["actor"][0]) >= 0:
                greedy.play(games, games.rows, int(seat), limit=1)
                take(games.records["last_action"], env.state())
                take(*env.observe("player_0").values(), *env.observe("player_1").values())
    env = gym.make(id)
    observation, info = env.reset(seed=0)
    for number in range(300):
        legal = np.flatnonzero(info["action_mask"])
        observation, reward, terminated, truncated, info = env.step(legal[number % len(legal)])
        take(observation, reward, terminated and not truncated, truncated)
        if terminated:
            observation, info = env.reset()
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_id_plays_as_it_did_when_it_was_released(id):
    modes = [mode for mode in coin_envs.describe(id).modes if (id, mode) not in LATER_MODES]
    assert digest_of(id, modes) == DIGESTS[id]


@pytest.mark.parametrize(("id", "mode"), LATER_MODES)
def test_a_later_mode_shows_what_it_did_when_it_was_added(id, mode):
    assert digest_of(id, [mode]) == LATER_MODES[id, mode]
