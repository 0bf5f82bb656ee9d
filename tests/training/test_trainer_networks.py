"""Each `network` trains, saves an agent that plays as it does, and can be started from."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import TINY, at_each_step, train, weights

import coin_envs
import coin_training

NETWORKS = {
    "mlp": ("which-coin", {}),
    "lstm": ("which-coin-lstm", {"layers": [12, 8]}),
    "entities": ("tactical-entities", {"layers": [8, 12], "id": "TacticalGameFog-v0", "options.max_turns": 6}),
}
SHORT = {"total_steps": 512, "precision": "float32"}


class Compare(BaseCallback):
    """At each step, asks a saved copy of the network for the probability of the action that the trainer drew."""

    def _on_training_start(self):
        self.memory = np.zeros((self.model.n_envs, 2, self.model.policy.memory_size), np.float32)
        self.gaps, self.games = [], 0

    def _on_rollout_start(self):
        self.copy = self.model.policy.agent("copy")

    def _on_step(self):
        seen, rows = self.locals, np.arange(self.model.n_envs)
        inputs = seen["obs_tensor"].numpy(), seen["action_masks"], self.memory[rows, seen["seats"]]
        probabilities, self.memory[rows, seen["seats"]] = self.copy.decide(*inputs)
        self.memory[seen["dones"]] = 0
        self.games += seen["dones"].sum()
        self.gaps.append(abs(probabilities[rows, seen["actions"]] - seen["log_probs"].exp().numpy()).max())
        return True


@pytest.mark.parametrize("network", NETWORKS)
def test_a_saved_agent_gives_the_networks_probabilities_over_whole_games(tmp_path, network):
    preset, changes = NETWORKS[network]
    compare = Compare()
    run = train(tmp_path, preset, callback=compare, **changes, precision="float32", learning_rate=0.02)
    assert compare.games > 10
    assert max(compare.gaps) < 1e-5

    last = coin_envs.load_agent(max((run.folder / "snapshots").iterdir()), run.id, **run.options)
    step = coin_envs.make_batch(run.id, 50, observation=last.observation, **run.options).reset(seed=0)
    keywords = {"action_masks": step.action_mask, "deterministic": True, "episode_start": np.ones(50, bool)}
    for model in (
        MaskablePPO.load(run.folder / "model.zip"),
        coin_envs.load_agent(run.folder / "model.zip", run.id, **run.options),
    ):
        assert (model.predict(step.observation, **keywords)[0] == last.predict(step.observation, **keywords)[0]).all()


def gaps_between_rollouts_and_updates(folder, network, precision):
    """Give the largest change in a log probability from each rollout to its first minibatch."""

    class Watched(coin_training.PPOLearner):
        def loss(self, batch):
            gap = (batch.log_probabilities - batch.old_log_probabilities) * batch.action_masks
            gaps.setdefault(self.steps, gap.abs().max().item())
            return coin_training.ppo_loss(batch)

    gaps = {}
    preset, changes = NETWORKS[network]
    changes = changes | {"total_steps": 1024, "batch_size": 256, "precision": precision}
    train(folder, preset, algorithm=Watched, **changes, learning_rate=0.05)
    return list(gaps.values())


@pytest.mark.parametrize("network", NETWORKS)
def test_an_update_starts_from_the_probabilities_of_its_rollout(tmp_path, network):
    """Which it does only if every decision is replayed with its own observation, mask and memory."""
    gaps = gaps_between_rollouts_and_updates(tmp_path, network, "float32")
    assert len(gaps) == 4 and max(gaps) < 1e-4


def test_in_bfloat16_the_entities_network_only_rounds_its_rollouts_probabilities(tmp_path):
    """Its rollouts are played by compiled code, which is always in float32."""
    assert 1e-4 < max(gaps_between_rollouts_and_updates(tmp_path, "entities", "bfloat16")) < 0.05


def test_the_entities_networks_own_gradient_is_right(tmp_path):
    run = train(tmp_path, "tactical-entities", **NETWORKS["entities"][1] | SHORT)
    policy = MaskablePPO.load(run.folder / "model.zip", device="cpu").policy
    games = coin_envs.make_batch(run.id, 8, setup="random")
    step = games.reset(seed=0)
    output_gradients = torch.randn(8, 202, generator=torch.Generator().manual_seed(0))

    def loss():
        return (policy.outputs(torch.from_numpy(step.observation), step.action_mask) * output_gradients).sum()

    loss().backward()
    for layer in (policy.query, policy.head):  # The loss is linear in these, so a whole step is exact
        before, expected = loss().item(), (layer.weight.grad**2).sum().item()
        layer.weight.data += layer.weight.grad
        assert loss().item() - before == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("id", coin_envs.IDS)
@pytest.mark.parametrize("name", ["champion", "grandmaster"])
def test_init_starts_from_an_agents_weights_and_takes_its_architecture(tmp_path, id, name):
    changes = {key: value for key, value in TINY.items() if key != "layers"} | {"id": id, "init": name}
    changes |= {"total_steps": 32, "final_games": 2, "eval_games": 2}
    stop = at_each_step(lambda locals: False)
    run = coin_training.train("which-coin", tmp_path, 0, changes, stop, progress_bar=False)
    assert coin_envs.load_agent(run, id).digest == coin_envs.load_agent(name, id).digest


@pytest.mark.parametrize("kind", ["Sequential", "zip"])
def test_init_takes_a_plain_mlp_however_it_was_made(tmp_path, kind):
    id = "WhichCoin-v0"
    if kind == "zip":
        model = MaskablePPO("MlpPolicy", coin_training.make_vec_env(id, 1), seed=0)
        torch.nn.init.normal_(model.policy.action_net.weight)
        model.save(init := tmp_path / "stock.zip")
    else:
        init = torch.nn.Sequential(torch.nn.Linear(73, 9), torch.nn.ReLU(), torch.nn.Linear(9, 39))
    changes = {"init": init, "total_steps": 32, "final_games": 2, "eval_games": 2, "learning_rate": 1e-9}
    run = coin_training.train(id, tmp_path / "run", 0, changes, progress_bar=False)
    step = coin_envs.make_batch(id, 20).reset(seed=0)
    first, *others = (
        coin_envs.load_agent(spec, id).probabilities(step.observation, step.action_mask)
        for spec in (init, run, run.folder / "model.zip")
    )
    np.testing.assert_allclose(others, [first, first], atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"init": "champion"}, r"layers=\[128, 128\], not \[16\]: leave layers out"),
        ({"init": "greedy"}, "league.agents"),
        (
            {"observation": "history", "n_envs": 65536, "n_steps": 32},
            "with its overrides: .* GB, and the limit",
        ),
        ({"network": "entities"}, "takes observation='clues'"),
        ({"network": "lstm", "leak_cost": 0.1}, "leak_cost needs a network without memory"),
        ({"network": "lstm", "layers": [8, 8, 8]}, "one or two layers"),
        ({"observation": "history", "options.max_turns": 1000, "layers": [1600]}, "limit for loading one is 256 MB"),
    ],
)
def test_what_could_not_work_is_refused_before_a_folder_is_made(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=cause):
        train(tmp_path / "run", **changes)
    assert not list(tmp_path.iterdir())


def test_exploiters_join_the_league_and_are_there_after_a_resume(tmp_path):
    changes = {"league.exploiters": 3, "league.exploiter_steps": 256}
    run = train(tmp_path / "run", callback=lambda point: point.steps < 1024, **changes)
    leagues = []

    def note_exploiters(names):
        leagues.append(set(names["learner"].context.league.exploiters))

    coin_training.resume(run, at_each_step(note_exploiters), progress_bar=False)
    # The run stopped before its second exploiter, so that one is trained first after the resume.
    assert leagues[0] == {"exploiter 512", "exploiter 1024"}
    assert "exploiter 1536" in leagues[-1]
    assert weights(run) != weights(train(tmp_path / "plain"))
