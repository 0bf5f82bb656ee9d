"""Users' agents whose workings show in their play."""

import numpy as np

import coin_envs


class Counting(coin_envs.Policy):
    """At its nth decision of a game it takes its nth legal action, going round again if there are too few."""

    memory_size = 1

    def decide(self, observations, action_masks, memory):
        wanted = memory.astype(int) % action_masks.sum(axis=1, keepdims=True) + 1
        return (action_masks & (action_masks.cumsum(axis=1) == wanted)).astype(np.float32), memory + 1


class Signing:
    """Adds its name to `moves` at each decision. A pool's copies share that list, since it belongs to the class."""

    moves = []  # noqa: RUF012

    def __init__(self, name):
        self.name = name

    def __call__(self, observation, mask):
        self.moves.append(self.name)
        return int(mask.argmax())
