"""`leak_cost` makes an agent's choices tell less of what it has seen."""

import numpy as np
import pytest
from tiny_runs import train, weights

import coin_envs
import coin_training

ID = "WhichCoin-v0"
FIRST_LANDING = 16


def dependence_on_secrets(spec):
    """How much its pick at a null varies among games that look the same to the other seat."""
    agent = coin_envs.load_agent(spec, ID)
    games = coin_envs.make_batch(ID, 200, observation=agent.observation)
    step = games.reset(seed=0, options={"first": 0, "dice": [2, 3, 4, 3, 3, 2, 0]})
    for _ in range(6):
        step = games.step(step.action_mask[:, :FIRST_LANDING].argmax(axis=1))
    probabilities, _ = agent.decide(step.observation, step.action_mask, np.zeros((200, 0), np.float32))
    return abs(probabilities - probabilities.mean(axis=0)).sum(axis=1).mean()


def test_an_agent_that_pays_for_leaks_picks_alike_whatever_it_has_seen(tmp_path):
    changes = {"init": "champion", "layers": [128, 128], "total_steps": 40_000, "snapshot_every": 40_000}
    changes |= {"n_envs": 256, "batch_size": 256, "ent_coef": 0.0, "final_ent_coef": 0.0, "barrier_coef": 0.0}
    free, charged = (dependence_on_secrets(train(tmp_path / str(cost), leak_cost=cost, **changes)) for cost in (0, 2))
    assert charged < free / 2


@pytest.mark.parametrize("preset", ["which-coin", "which-coin-grandmaster"])
def test_the_onlooker_is_checkpointed_and_stays_out_of_the_agent(tmp_path, preset):
    changes = {"leak_cost": 0.1, "league.exploiters": 0}
    run = train(tmp_path / "run", preset, callback=lambda point: point.steps < 1024, **changes)
    assert b"weights/onlooker." in (run.folder / "checkpoint.safetensors").read_bytes()
    assert coin_training.resume(run, progress_bar=False).finished
    assert b"onlooker" not in weights(run)
    assert coin_envs.load_agent(run.folder / "model.zip", ID).observation == coin_envs.load_agent(run, ID).observation
