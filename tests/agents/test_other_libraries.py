"""Models and programs as the users of other libraries write them."""

import os
import signal
import subprocess
import sys

import gymnasium as gym
import pytest
from models import ID, new_model, zipped
from pettingzoo.utils import BaseWrapper
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import PPO

import coin_envs
from coin_envs import load_agent

FORKING = """
import os, gymnasium as gym, torch, coin_envs
from pathlib import Path

has_llvm_openmp = "/libomp.so" in Path("/proc/self/maps").read_text()
worker_threads = 1 if has_llvm_openmp and "KMP_INIT_AT_FORK" in os.environ else 2

class Own(coin_envs.Policy):
    def decide(self, observations, action_masks, memory):
        assert torch.ones(200_000).exp().sum() > 0 and torch.get_num_threads() == worker_threads
        return action_masks, memory

torch.set_num_threads(2)
for opponent in ("model.zip", Own(), {onnx!r}):
    torch.ones(200_000).exp()  # This starts torch's threads.
    id = "WhichCoinMini-v0"
    envs = gym.make_vec(id, 2, "async", vector_kwargs={{"context": "fork"}}, opponent=opponent, first=1)
    _, info = envs.reset(seed=0)
    envs.step(info["action_mask"].argmax(axis=1))
    envs.close()
print(torch.get_num_threads())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks its workers")
@pytest.mark.parametrize("first_line", ["", "import joblib"])  # joblib changes how LLVM's OpenMP handles a fork.
def test_forked_workers_play_torch_and_onnx_opponents(first_line, tmp_path, request, monkeypatch):
    zipped(new_model(RecurrentPPO, gym.make("WhichCoinMini-v0"), lstm_hidden_size=128), tmp_path)
    program = first_line + FORKING.format(onnx=str(request.path.parents[1] / "fixtures" / "agent-v1.onnx"))
    command = [sys.executable, "-c", program]
    # conda-forge's torch runs on LLVM's OpenMP, which reads this variable again in a forked process.
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.delenv("KMP_INIT_AT_FORK", raising=False)
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            assert process.communicate(timeout=300)[0] == "2\n"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise


class BothSeats(BaseWrapper, gym.Env):
    """Shows a PettingZoo env to one learner, whose spaces it sets at the first reset."""

    def reset(self, seed=None, options=None):
        self.env.reset(seed=seed, options=options)
        self.observation_space = self.env.observation_space("player_0")["observation"]
        self.action_space = self.env.action_space("player_0")
        return self.env.last()[0]["observation"], {}

    def step(self, action):
        mover = self.env.agent_selection
        self.env.step(action)
        seen, _, terminated, truncated, _ = self.env.last()
        return seen["observation"], self.env.rewards[mover], terminated, truncated, {}


def through_pettingzoo():
    env = BothSeats(coin_envs.aec_env(ID, observation="present"))
    env.reset(seed=0)
    return ActionMasker(env, lambda env: env.last()[0]["action_mask"])


def out_of_its_dict(change=lambda observation: observation):
    env = gym.make(ID, observation="present", mask_in_observation=True)
    space = env.observation_space["observation"]
    return gym.wrappers.TransformObservation(env, lambda both: change(both["observation"]), space)


@pytest.mark.parametrize("make_env", [through_pettingzoo, out_of_its_dict])
def test_a_model_that_saw_our_observations_through_an_adapter_plays_as_its_zip_does(make_env, tmp_path):
    model = new_model(env=make_env()).learn(16)
    live, saved = (load_agent(spec, ID) for spec in (model, zipped(model, tmp_path)))
    assert live.digest == saved.digest and live.observation == "present"


def test_an_adapter_that_changes_the_observations_is_still_refused():
    with pytest.raises(ValueError, match="TransformObservation changes the observations"):
        load_agent(new_model(env=out_of_its_dict(lambda observation: 1 - observation)), ID)


@pytest.mark.parametrize(("id", "cause"), [("CartPole-v1", "don't lie between 0 and 1"), ("FrozenLake-v1", "Discrete")])
def test_a_model_of_another_env_is_refused(id, cause, tmp_path):
    model = new_model(PPO, id)
    for spec in (model, zipped(model, tmp_path)):
        with pytest.raises(ValueError, match=cause):
            load_agent(spec, ID)
