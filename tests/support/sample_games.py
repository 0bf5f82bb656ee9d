"""What the contract tests share: every id and mode, ways to play on, and small networks."""

import numpy as np

import coin_envs
from coin_envs.agents.networks.agent import NetworkAgent
from coin_envs.agents.networks.mlp import Dense, Mlp
from coin_envs.registry import game_class, make_game

IDS_AND_MODES = [(id, mode) for id in coin_envs.IDS for mode in game_class(id).modes]


def pick(mask, rng):
    return int(rng.choice(np.flatnonzero(mask)))


def first_legal(observation, mask):
    return int(mask.argmax())


def plain(value):
    """Convert nested arrays to plain values that `==` can compare."""
    if isinstance(value, np.ndarray):
        return plain(value.tolist()) if value.dtype == object else (value.dtype.str, value.shape, value.tobytes())
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    return [plain(part) for part in value] if isinstance(value, list | tuple) else value


def play_on(env, steps, seed=0):
    """All that a Gymnasium env returns over so many random legal steps, with a reset after each end."""
    rng, results = np.random.default_rng(seed), []
    for _ in range(steps):
        results.append(result := env.step(pick(env.action_masks(), rng)))
        if result[2] or result[3]:
            results.append(env.reset())
    return plain(results)


def last_info(env, seed=None):
    """Play one game at random."""
    rng, (_, info) = np.random.default_rng(seed), env.reset(seed=seed)
    while "outcome" not in info:
        info = env.step(pick(info["action_mask"], rng))[4]
    return info


def small_network(id, seed=0, **options):
    game, rng = make_game(id, **options), np.random.default_rng(seed)
    trunk, policy, value = (
        [Dense(rng.normal(0, 0.3, (outputs, inputs)), rng.normal(0, 0.3, outputs))]
        for outputs, inputs in ((4, game.observation_size), (game.action_count, 4), (1, 4))
    )
    return NetworkAgent.trained_on(game, Mlp.of(trunk, policy, value, "tanh"), "small")
