"""What `speed.py` times. Each function sets a workload up, and returns a call that runs it once and counts its work.

Every workload hands Python an observation and a mask as NumPy arrays at each step. Actions are uniformly random legal
ones, drawn in a first, untimed pass and then replayed, so that no figure includes the time to choose them.
"""

import random
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import coin_envs

Workload = Callable[[], int]


def _random_legal(rng: np.random.Generator, masks: Any) -> Any:
    return (rng.random(masks.shape) + masks).argmax(axis=-1)


def single(id: str, steps: int = 30_000, **options: Any) -> Workload:
    env, rng = gym.make(id, **options), np.random.default_rng(0)
    actions = []
    _, info = env.reset(seed=0)
    for _ in range(steps):
        actions.append(int(_random_legal(rng, info.get("action_mask", np.ones(env.action_space.n)))))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            _, info = env.reset()

    def run() -> int:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return run


def batch(id: str, envs: int = 1024, steps: int = 200, both_seats: bool = False) -> Workload:
    """Counts the learner's steps, or both seats' decisions. A step that only resets an env is neither."""
    rng, actions, learner_steps = np.random.default_rng(0), [], 0
    env = gym.make_vec(id, envs, opponent="random")
    games = env.unwrapped.batch.games
    _, info = env.reset(seed=0)
    for _ in range(steps):
        actions.append(_random_legal(rng, info["action_mask"]))
        learner_steps += int((games.status["actor"] == 0).sum())
        *_, info = env.step(actions[-1])
    count = _decisions(id, envs, actions) if both_seats else learner_steps

    def run() -> int:
        for action in actions:
            env.step(action)
        return count

    run.prepare = lambda: env.reset(seed=0)
    return run


def _decisions(id: str, envs: int, actions: list[Any]) -> int:
    """Replay with logs, and count the logged steps that were not chance events."""
    from coin_envs.core.position import Position

    env = gym.make_vec(id, envs, opponent="random")
    games, games = env.unwrapped.batch.games, []
    games.keep_logs()
    env.reset(seed=0)
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        games += [games.steps(row) for row in np.flatnonzero(terminated | truncated)]
    games += [games.steps(row) for row in np.flatnonzero(~(terminated | truncated))]
    count, fresh = 0, Position(games.game)
    for steps in games:
        position = fresh.clone()
        for step in steps:
            count += not position.is_chance
            position.advance(step)
    return count


def pettingzoo_game(name: str, steps: int = 2000) -> Workload:
    import pettingzoo

    env, rng, games = pettingzoo.make("aec", name), np.random.default_rng(0), []
    while sum(map(len, games)) < steps:
        env.reset(seed=len(games))
        games.append([])
        while not any(env.last()[2:4]):
            games[-1].append(int(_random_legal(rng, env.last()[0]["action_mask"])))
            env.step(games[-1][-1])

    def run() -> int:
        for seed, actions in enumerate(games):
            env.reset(seed=seed)
            for action in actions:
                env.last()
                env.step(action)
        return sum(map(len, games))

    return run


def openspiel_game(name: str, games: int = 2000) -> Workload:
    import pyspiel

    game, rng, histories = pyspiel.load_game(name), random.Random(0), []
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        histories.append([(step.player >= 0, step.action) for step in state.full_history()])

    def run() -> int:
        count = 0
        for history in histories:
            state = game.new_initial_state()
            for is_decision, action in history:
                if is_decision:
                    np.asarray(state.observation_tensor(), np.float32), np.asarray(state.legal_actions_mask(), np.int8)
                    count += 1
                state.apply_action(action)
        return count

    return run


def pgx_game(name: str, envs: int = 1024, steps: int = 200) -> Workload:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng, actions = pgx.make(name), np.random.default_rng(0), []
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    keys = [jax.random.split(key, envs) for key in jax.random.split(jax.random.PRNGKey(0), steps + 1)]
    state = start = jax.jit(jax.vmap(env.init))(keys.pop())
    for key in keys:
        actions.append(_random_legal(rng, np.asarray(state.legal_action_mask)).astype(np.int32))
        state = step(state, actions[-1], key)

    def run() -> int:
        state = start
        for action, key in zip(actions, keys, strict=True):
            state = step(state, action, key)
            np.asarray(state.observation), np.asarray(state.legal_action_mask)
        return envs * steps

    return run


def match(id: str, a: Any, b: Any, games: int, jobs: int = 1) -> Workload:
    def run() -> int:
        run.result = coin_envs.evaluate(id, a, b, games, jobs=jobs)
        return games

    return run


def tournament(id: str, agents: list[Any], games: int, jobs: int = 1) -> Workload:
    def run() -> int:
        run.result = coin_envs.tournament(id, agents, games, jobs=jobs)
        return games * len(run.result.matches)

    return run
