"""PPO with action masks and an LSTM, a combination that sb3-contrib lacks.

See Schulman et al., 2017 (https://arxiv.org/abs/1707.06347) for PPO, and Huang and Ontañón, 2020
(https://arxiv.org/abs/2006.14171) for masking.
"""

from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, Schedule
from stable_baselines3.common.utils import FloatSchedule, obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv

from coin_envs.utils import checks

from .recurrent_buffer import DictSequenceBuffer, SequenceBuffer
from .recurrent_policy import MaskableCnnLstmPolicy, MaskableLstmPolicy, MaskableMultiInputLstmPolicy


class MaskableRecurrentPPO(MaskablePPO):
    """MaskablePPO's update on RecurrentPPO's policies, with masks in rollouts, updates and `predict`.

    It is an ordinary Stable-Baselines3 algorithm, for any env that has `action_masks()`.

    Args:
        policy: "MlpLstmPolicy", "CnnLstmPolicy", "MultiInputLstmPolicy", or a subclass of `MaskableLstmPolicy`.
        n_steps: Steps of each env in a rollout. Backpropagation through time stops at the rollout's start.
        batch_size: Steps in a minibatch, which is made of whole sequences; None for the whole rollout.
        **keywords: MaskablePPO's keywords. `policy_kwargs` are RecurrentPPO's, such as `lstm_hidden_size`.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpLstmPolicy": MaskableLstmPolicy,
        "CnnLstmPolicy": MaskableCnnLstmPolicy,
        "MultiInputLstmPolicy": MaskableMultiInputLstmPolicy,
    }
    policy: MaskableLstmPolicy  # type: ignore[assignment]

    def __init__(
        self,
        policy: str | type[MaskableLstmPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 3e-4,
        n_steps: int = 128,
        batch_size: int | None = 128,
        *arguments: Any,
        **keywords: Any,
    ) -> None:
        if isinstance(policy, str):
            checks.one_of("policy", policy, self.policy_aliases)
        elif not (isinstance(policy, type) and issubclass(policy, MaskableLstmPolicy)):
            raise ValueError(f"policy must subclass coin_training.MaskableLstmPolicy, not be {checks.shown(policy)}")
        super().__init__(policy, env, learning_rate, n_steps, batch_size, *arguments, **keywords)  # type: ignore[arg-type]

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        both_spaces: Any = self.observation_space, self.action_space
        policy: Any = self.policy_class(*both_spaces, self.lr_schedule, **self.policy_kwargs)
        self.policy = policy.to(self.device)
        stock = DictSequenceBuffer if isinstance(self.observation_space, spaces.Dict) else SequenceBuffer
        buffer_class: Any = self.rollout_buffer_class or stock
        settings = {"gamma": self.gamma, "gae_lambda": self.gae_lambda, **self.rollout_buffer_kwargs}
        self.rollout_buffer = buffer_class(self.n_steps, *both_spaces, self.device, n_envs=self.n_envs, **settings)
        lstm = self.policy.lstm_actor
        zeros = torch.zeros(lstm.num_layers, self.n_envs, lstm.hidden_size, device=self.device)
        self._last_lstm_states = RNNStates((zeros, zeros), (zeros, zeros))
        self.clip_range = FloatSchedule(self.clip_range)
        if self.clip_range_vf is not None:
            if not callable(self.clip_range_vf):
                checks.positive_number("clip_range_vf", self.clip_range_vf)
            self.clip_range_vf = FloatSchedule(self.clip_range_vf)

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        """Fill the buffer by playing the current policy. Callbacks get the local names that SB3's own loops have."""
        if use_masking and not is_masking_supported(env):
            raise ValueError("the env has no action_masks(): give it that method, or pass use_masking=False to learn")
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):  # noqa: B007 (callbacks read it)
            action_masks = get_action_masks(env) if use_masking else None
            obs_tensor, episode_starts = self._last_inputs()
            with torch.no_grad():
                chosen, values, log_probs, lstm_states = self.policy(
                    obs_tensor, self._last_lstm_states, episode_starts, action_masks=action_masks
                )
            actions = clipped_actions = chosen.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(clipped_actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            continue_training = callback.on_step()
            if continue_training:
                self._update_info_buffer(infos, dones)
                self._bootstrap_truncated(rewards, dones, infos, lstm_states)
                transition = self._last_obs, actions, rewards, self._last_episode_starts, values, log_probs
                rollout_buffer.add(*transition, lstm_states=self._last_lstm_states, action_masks=action_masks)
            # These are stored even when a callback stops training, so that a later `learn` continues from here.
            self._last_obs = new_obs  # type: ignore[assignment]
            self._last_episode_starts = dones
            self._last_lstm_states = lstm_states
            if not continue_training:
                return False
        obs_tensor, episode_starts = self._last_inputs()
        with torch.no_grad():
            values = self.policy.predict_values(obs_tensor, lstm_states.vf, episode_starts)
        rollout_buffer.compute_returns_and_advantage(last_values=values, dones=dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def _last_inputs(self) -> tuple[Any, torch.Tensor]:
        assert self._last_obs is not None
        episode_starts = torch.as_tensor(self._last_episode_starts, dtype=torch.float32, device=self.device)
        return obs_as_tensor(self._last_obs, self.device), episode_starts

    def _bootstrap_truncated(self, rewards: Any, dones: Any, infos: list[dict[str, Any]], states: RNNStates) -> None:
        """Add the last observation's discounted value to the reward of each episode that a time limit cut short."""
        for row in np.flatnonzero(dones):
            if infos[row].get("TimeLimit.truncated") and infos[row].get("terminal_observation") is not None:
                observation: Any = self.policy.obs_to_tensor(infos[row]["terminal_observation"])[0]
                hidden, cell = (state[:, row : row + 1].contiguous() for state in states.vf)
                with torch.no_grad():
                    value = self.policy.predict_values(observation, (hidden, cell), torch.zeros(1, device=self.device))
                rewards[row] += self.gamma * value.item()

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "MaskableRecurrentPPO",
        reset_num_timesteps: bool = True,
        use_masking: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train, as MaskablePPO's `learn` does."""
        return super().learn(
            total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, use_masking, progress_bar
        )

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_last_lstm_states"]
