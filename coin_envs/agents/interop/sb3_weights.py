"""Turns the `state_dict` of a Stable-Baselines3 policy into our layers. Live models and zips both come through here."""

import re
from collections.abc import Mapping

import numpy as np

from ...core.jit.compiling import Array
from ..networks.mlp import Dense, Mlp, Normaliser

PASS_THE_MODEL = "load it with SB3, and pass the model"

_LSTM_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class PolicyWeights:
    """Takes the layers of an actor-critic policy out of its `state_dict`.

    Attributes:
        unused: The tensors that have not been taken yet.
    """

    def __init__(self, tensors: Mapping[str, Array]) -> None:
        self.unused = dict(tensors)

    def take_dense(self, module: str) -> list[Dense]:
        """Take the layers of a module that is a `Linear` or a `Sequential`. There are none if it doesn't exist."""
        pattern = re.compile(rf"({re.escape(module)}(?:\.(\d{{1,9}}))?)\.weight")
        found = sorted((int(match[2] or 0), match[1]) for match in map(pattern.fullmatch, self.unused) if match)
        return [Dense(self._take(f"{layer}.weight"), self._take(f"{layer}.bias")) for _, layer in found]

    def take_lstm(self, module: str) -> list[list[Array]]:
        """Take the tensors of each layer of an LSTM. There are none if it doesn't exist."""
        layers: list[list[Array]] = []
        while f"{module}.weight_ih_l{len(layers)}" in self.unused:
            layers.append([self._take(f"{module}.{part}_l{len(layers)}") for part in _LSTM_PARTS])
        return layers

    def take_branches(self) -> tuple[list[Dense], list[Dense]]:
        """Take the layers that lead from the features to the logits, and those that lead to the value."""
        shared = self.take_dense("mlp_extractor.shared_net")  # Only SB3 before 1.8 has shared layers.
        policy = [*shared, *self.take_dense("mlp_extractor.policy_net"), *self._take_head("action_net")]
        value = [*shared, *self.take_dense("mlp_extractor.value_net"), *self._take_head("value_net")]
        return policy, value

    def take_mlp(self, activation: str, normaliser: Normaliser | None = None) -> Mlp:
        """Take both branches as an MLP. Leading layers that are equal in both become its trunk, and so run once."""
        policy, value = self.take_branches()
        shared = 0
        while shared < min(len(policy), len(value)) - 1 and all(map(np.array_equal, policy[shared], value[shared])):
            shared += 1
        return Mlp.of(policy[:shared], policy[shared:], value[shared:], activation, normaliser)

    def _take_head(self, module: str) -> list[Dense]:
        if layers := self.take_dense(module):
            return layers
        raise _missing(f"{module}.weight")

    def _take(self, name: str) -> Array:
        if name not in self.unused:
            raise _missing(name)
        return self.unused.pop(name)


def _missing(name: str) -> ValueError:
    return ValueError(f"it has no tensor {name}, so it is not a stock policy; {PASS_THE_MODEL}")
