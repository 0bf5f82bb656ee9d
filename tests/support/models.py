"""Small Stable-Baselines3 models, and a check that an agent plays as one does."""

import zipfile

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import coin_envs
from coin_training import make_vec_env

ID = "WhichCoin-v0"


def new_model(algorithm=MaskablePPO, env=None, policy=None, **policy_kwargs):
    """Make a small model, with weights large enough that a wrong activation would change its probabilities."""
    if "MlpLstmPolicy" in algorithm.policy_aliases:
        policy, policy_kwargs = policy or "MlpLstmPolicy", {"lstm_hidden_size": 6, **policy_kwargs}
    model = algorithm(
        policy or "MlpPolicy", env or make_vec_env(ID, 2), n_steps=8, batch_size=8, n_epochs=1, seed=0, device="cpu",
        policy_kwargs={"net_arch": [8, 8], "ortho_init": False, **policy_kwargs},
    )  # fmt: skip
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return model


class TinyCnn(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 2 * (space.shape[1] - 2) * (space.shape[2] - 2))
        self.layers = torch.nn.Sequential(
            torch.nn.Conv2d(space.shape[0], 2, 3), torch.nn.BatchNorm2d(2), torch.nn.Tanh(), torch.nn.Flatten()
        )

    def forward(self, observations):
        return self.layers(observations)


def assert_plays_as(model, spec, id=ID, games=4, **options):
    """Check that the model and the agent give the same probabilities, over whole games.

    The model sees what its wrappers give it, and keeps its own state. The agent sees the same games unwrapped.
    """
    env, policy, agent = model.get_env(), model.policy, coin_envs.load_agent(spec, id, **options)
    if model.get_vec_normalize_env():
        model.get_vec_normalize_env().training = False
    policy.set_training_mode(False)
    bare, rng = make_vec_env(id, env.num_envs, seed=7, observation=agent.observation), np.random.default_rng(0)
    env.seed(7)
    wrapped, plain, starts = env.reset(), bare.reset(), np.ones(env.num_envs, bool)
    memory, ended = np.zeros((env.num_envs, agent.memory_size), np.float32), 0
    if hasattr(policy, "lstm_actor"):
        states = (torch.zeros(policy.lstm_actor.num_layers, env.num_envs, policy.lstm_actor.hidden_size),) * 2
    while ended < games:
        masks, tensor = bare.action_masks(), torch.as_tensor(wrapped)
        with torch.no_grad():
            if hasattr(policy, "lstm_actor"):
                distribution, states = policy.get_distribution(tensor, states, torch.as_tensor(starts).float())
            else:
                distribution = policy.get_distribution(tensor)
        expected = distribution.distribution.logits.double().masked_fill(~torch.as_tensor(masks), -np.inf).softmax(1)
        found, memory = agent.decide(plain, masks, memory * ~starts[:, None])
        assert abs(found - expected.numpy()).max() < 1e-5
        actions = (rng.random(masks.shape) * masks).argmax(axis=1)
        wrapped, (plain, _, starts, _) = env.step(actions)[0], bare.step(actions)
        ended += starts.sum()


def zipped(model, folder):
    model.save(folder / "model")
    return folder / "model.zip"


def rewritten(path, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in (members | change(members)).items():
            archive.writestr(name, content)
    return path
