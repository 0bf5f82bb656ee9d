"""What is trained on a GPU resumes, and plays on the CPU. These tests are skipped on a machine without one."""

from pathlib import Path

import pytest
import torch
from own_methods import Noisy, Reinforce, Remembering, cautious_loss
from sb3_contrib import MaskablePPO
from tiny_runs import train

import coin_envs
import coin_training

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
    pytest.mark.filterwarnings("ignore:.*doesn't use"),
]

MINI = "WhichCoinMini-v0"
RUNS = {
    "soap": (MINI, {}),
    "bfloat16": ("which-coin-mini", {"precision": "bfloat16"}),
    "exploiters": ("which-coin-mini", {"league.exploiters": 1, "league.exploiter_steps": 256, "leak_cost": 0.1}),
    "lstm": ("which-coin-mini", {"network": "lstm", "observation": "present", "aux_observation": "belief"}),
    "mmd": ("which-coin-mini-mmd", {}),
    "nfsp": ("which-coin-mini-nfsp", {}),
    "psro": ("which-coin-mini-psro", {"learner.oracle_steps": 512}),
    "own network": ("which-coin-mini", {"network": Noisy}),
    "own recurrent network": ("which-coin-mini", {"network": Remembering}),
    "own loss": ("which-coin-mini", {"loss": cautious_loss}),
    "own algorithm": ("which-coin-mini", {"algorithm": Reinforce}),
}


@pytest.mark.parametrize("resumed_on", ["cuda", "cpu"])
@pytest.mark.parametrize("name", RUNS)
def test_a_run_trains_on_the_gpu_and_resumes_on_either_device(tmp_path, name, resumed_on):
    preset, changes = RUNS[name]
    allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    stopped = train(tmp_path, preset, callback=lambda point: False, device="cuda", **changes)
    assert not stopped.finished and torch.cuda.memory_stats()["allocation.all.allocated"] > allocations + 20

    code = {key: value for key, value in changes.items() if callable(value)}
    run = coin_training.resume(stopped, overrides=code | {"device": resumed_on}, progress_bar=False)
    assert run.finished and coin_envs.evaluate(MINI, run, "random", games=20).games == 20


@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("network", ["mlp", Noisy])
def test_a_runs_seed_fixes_it_and_the_users_gpu_generator_is_left_alone(tmp_path, network, device):
    agents = []
    for users_seed in (1, 2):
        torch.cuda.manual_seed(users_seed)
        before = torch.cuda.get_rng_state()
        run = train(tmp_path / str(users_seed), "which-coin-mini", device=device, network=network)
        assert torch.equal(torch.cuda.get_rng_state(), before)
        agents.append(next(Path(run).glob("best.*")).read_bytes())
    assert agents[0] == agents[1]


@pytest.mark.parametrize(
    ("algorithm", "policy"), [(MaskablePPO, "MlpPolicy"), (coin_training.MaskableRecurrentPPO, "MlpLstmPolicy")]
)
def test_an_sb3_model_on_the_gpu_plays_as_its_zip_does_and_stays_there(tmp_path, algorithm, policy):
    model = algorithm(policy, coin_training.make_vec_env(MINI, 4), n_steps=16, device="cuda").learn(128)
    model.save(tmp_path / "model.zip")
    live, saved = (coin_envs.evaluate(MINI, spec, "greedy", games=100) for spec in (model, tmp_path / "model.zip"))
    assert live.endings == saved.endings
    assert model.learn(64).policy.device.type == "cuda"
