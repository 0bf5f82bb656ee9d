"""sb3-contrib's LSTM policies, with action masks. Users' zips refer to these classes by module and name."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import make_masked_proba_distribution
from sb3_contrib.common.recurrent.policies import (
    RecurrentActorCriticCnnPolicy,
    RecurrentActorCriticPolicy,
    RecurrentMultiInputActorCriticPolicy,
)
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from torch.nn.utils.rnn import PackedSequence

from .recurrent_buffer import Sequences


class _Packed(NamedTuple):
    """Is passed in place of `episode_starts` when the rows are packed sequences, since SB3 has no argument for that."""

    batch_sizes: torch.Tensor


class MaskableLstmPolicy(RecurrentActorCriticPolicy):
    """RecurrentPPO's `MlpLstmPolicy`, whose methods also take `action_masks`. Subclass it for a policy of your own."""

    _action_masks: Any = None
    _kept_state: Any = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.action_dist = make_masked_proba_distribution(self.action_space)

    def forward(  # type: ignore[override]
        self,
        obs: torch.Tensor,
        lstm_states: RNNStates,
        episode_starts: torch.Tensor,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, RNNStates]:
        """Take one step of the actor and the critic."""
        with self._masking(action_masks):
            return super().forward(obs, lstm_states, episode_starts, deterministic)

    def get_distribution(  # type: ignore[override]
        self, obs: torch.Tensor, lstm_states: Any, episode_starts: torch.Tensor, action_masks: Any = None
    ) -> tuple[Any, Any]:
        """Take one step of the actor."""
        with self._masking(action_masks):
            return super().get_distribution(obs, lstm_states, episode_starts)

    def evaluate_actions(
        self,
        obs: Any,
        actions: torch.Tensor,
        lstm_states: Any = None,
        episode_starts: Any = None,
        action_masks: Any = None,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Evaluate actions from a rollout under the current weights.

        Args:
            obs: Our buffer's `Sequences`, which include their LSTM states; or padded sequences, as in RecurrentPPO.
            lstm_states: For padded sequences, the states that they start from.
            episode_starts: For padded sequences, 1 where an episode starts.

        Returns:
            Each step's value, its action's log probability, and its entropy.
        """
        if isinstance(obs, Sequences):
            lstm_states = obs.lstm_states
            episode_starts = _Packed(obs.batch_sizes)
            obs = obs.observations
        with self._masking(action_masks):
            return super().evaluate_actions(obs, actions, lstm_states, episode_starts)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Choose a legal action for one observation or a batch.

        sb3-contrib's maskable `evaluate_policy` never passes the returned state to the next call. So for a caller
        that starts with all of `episode_start` true and always gives `state=None`, the policy remembers the state.
        """
        is_dropped = state is None and episode_start is not None
        if is_dropped and not np.all(episode_start):
            state = self._kept_state
            is_dropped = state is not None
        with self._masking(action_masks):
            actions, state = super().predict(observation, state, episode_start, deterministic)
        self._kept_state = state if is_dropped else None
        return actions, state

    @contextlib.contextmanager
    def _masking(self, action_masks: Any) -> Iterator[None]:
        """Hold the masks for `_get_action_dist_from_latent`, which the stock methods call without passing any."""
        outer = self._action_masks
        self._action_masks = outer if action_masks is None else action_masks
        try:
            yield
        finally:
            self._action_masks = outer

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Any:
        distribution: Any = self.action_dist.proba_distribution(action_logits=self.action_net(latent_pi))
        if self._action_masks is not None:
            distribution.apply_masking(self._action_masks)
        return distribution

    @staticmethod
    def _process_sequence(features: torch.Tensor, lstm_states: Any, episode_starts: Any, lstm: torch.nn.LSTM) -> Any:
        if not isinstance(episode_starts, _Packed):
            return RecurrentActorCriticPolicy._process_sequence(features, lstm_states, episode_starts, lstm)
        outputs, lstm_states = lstm(PackedSequence(features, episode_starts.batch_sizes), lstm_states)
        return outputs.data, lstm_states


class MaskableCnnLstmPolicy(MaskableLstmPolicy, RecurrentActorCriticCnnPolicy):
    """`MaskableLstmPolicy` with SB3's network for images as its default features extractor."""


class MaskableMultiInputLstmPolicy(MaskableLstmPolicy, RecurrentMultiInputActorCriticPolicy):
    """`MaskableLstmPolicy` for observations that are dicts."""
