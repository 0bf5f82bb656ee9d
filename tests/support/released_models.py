"""Users' torch code. Pickled pools in the fixtures refer to these classes by name, so the names must stay."""

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import coin_envs


class Squares(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 3)
        self.layer = torch.nn.Linear(space.shape[0], 3)

    def forward(self, observations):
        return self.layer(observations) ** 2


class OwnDistribution(MaskableActorCriticPolicy):
    def get_distribution(self, obs, action_masks=None):
        return super().get_distribution(1 - obs, action_masks)


class OwnPredict(MaskableActorCriticPolicy):
    def predict(self, observation, state=None, episode_start=None, deterministic=False, action_masks=None):
        return super().predict(observation, state, episode_start, True, action_masks)


class Recurrent(torch.nn.Module, coin_envs.Policy):
    observation = "present"
    memory_size = 2

    def __init__(self, inputs, actions):
        super().__init__()
        self.cell = torch.nn.GRUCell(inputs, self.memory_size)
        self.policy = torch.nn.Linear(self.memory_size, actions)
        self.critic = torch.nn.Linear(self.memory_size, 1)

    def forward(self, observations, memory):
        memory = self.cell(observations, memory)
        return self.policy(memory), memory, self.critic(memory)

    def decide(self, observations, action_masks, memory):
        with torch.no_grad():
            logits, memory, _ = self(torch.as_tensor(observations), torch.as_tensor(memory))
        return logits.softmax(dim=1).numpy(), memory.numpy()
