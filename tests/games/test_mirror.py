"""With the seats exchanged, a game shows each player what it saw before, so one network plays either seat."""

import numpy as np
import pytest
from sample_games import IDS_AND_MODES, pick, plain

import coin_envs
from coin_envs.registry import make_game

pytestmark = pytest.mark.property


def scripts(game, rng):
    script = {"first": 0, "dice": rng.choice(game.die, 500)}
    mirrored = {**script, "first": 1}
    if "coins" in game.script_keys:
        script["coins"] = mirrored["coins"] = rng.permutation(len(game.board.slots))
    if "targets" in game.script_keys:
        script["targets"], mirrored["targets"] = [4, 1], [1, 4]
    elif "coins" in game.script_keys:  # The targets are fixed, so the two coins change places instead
        mirrored["coins"] = [value ^ (value < 2) for value in script["coins"]]
    return script, mirrored


@pytest.mark.parametrize(("id", "mode"), IDS_AND_MODES)
def test_a_position_and_its_mirror_give_the_two_seats_the_same_observation_and_mask(id, mode):
    game, rng = make_game(id), np.random.default_rng(0)
    env, mirror = (coin_envs.aec_env(id, observation=mode, illegal="raise") for _ in range(2))
    for _ in range(3 if "setup" in game.options else 20):
        for each, script in zip((env, mirror), scripts(game, rng), strict=True):
            each.reset(seed=0, options=script)
        if "setup" in game.options:
            lines = rng.permutation(game.size)[:6], rng.permutation(game.size)[:6]
            for file, mirrored_file in zip(np.concatenate(lines), np.concatenate(lines[::-1]), strict=True):
                env.step(file)
                mirror.step(mirrored_file)
        while "outcome" not in env.infos["player_0"]:
            env.step(action := pick(env.last()[0]["action_mask"], rng))
            mirror.step(action)
            for player, twin in zip(env.possible_agents, env.possible_agents[::-1], strict=True):
                assert plain(env.observe(player)) == plain(mirror.observe(twin))
                assert env.rewards[player] == mirror.rewards[twin]
