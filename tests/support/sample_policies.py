"""A user's policy whose memory shows in its play."""

import numpy as np

import coin_envs


class Counting(coin_envs.Policy):
    """At its nth decision of a game it takes its nth legal action, going round again if there are too few."""

    memory_size = 1

    def decide(self, observations, action_masks, memory):
        wanted = memory.astype(int) % action_masks.sum(axis=1, keepdims=True) + 1
        return (action_masks & (action_masks.cumsum(axis=1) == wanted)).astype(np.float32), memory + 1
