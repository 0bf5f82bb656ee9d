"""Our trainer under Stable-Baselines3's callbacks."""

import json

import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback, StopTrainingOnMaxEpisodes
from tiny_runs import at_each_step, train, weights

import coin_envs
import coin_training

ID = "WhichCoin-v0"
SHORT = {"total_steps": 768, "snapshot_every": 768, "final_games": 2, "league.exploiters": 0}


def test_stock_callbacks_stop_evaluate_and_save(tmp_path):
    assert not train(tmp_path / "stopped", callback=StopTrainingOnMaxEpisodes(1)).finished
    env = coin_training.make_vec_env(ID, 2, seed=0)
    with pytest.warns(UserWarning, match="not of the same type"):
        evaluation = MaskableEvalCallback(env, eval_freq=16, best_model_save_path=tmp_path / "best", verbose=0)
        train(tmp_path / "run", callback=[evaluation, CheckpointCallback(32, tmp_path / "saved")])
    for path in (tmp_path / "best" / "best_model.zip", tmp_path / "saved" / "rl_model_2048_steps.zip"):
        assert coin_envs.evaluate(ID, path, "random", games=10).illegal_actions == [0, 0]
        assert MaskablePPO.load(path, coin_training.make_vec_env(ID, 16)).learn(128).num_timesteps == 128


def test_callbacks_get_the_usual_locals_and_no_buffer_is_allocated(tmp_path):
    seen = []
    train(tmp_path, callback=at_each_step(lambda locals: seen.append(dict(locals))), **SHORT)
    ended = next(step for step in seen if step["dones"].any())
    row = ended["dones"].argmax()
    assert ended["infos"][row]["episode"]["r"] == ended["rewards"][row] != 0
    for name in ("new_obs", "obs_tensor", "actions", "values", "log_probs", "action_masks"):
        assert len(ended[name]) == 32
    assert [step["n_steps"] for step in seen[:9]] == [*range(8), 0]
    assert ended["self"].ep_info_buffer and not hasattr(ended["self"], "rollout_buffer")


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return weights(train(tmp_path_factory.mktemp("run"), **SHORT))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("learning_rate", 0.05),
        ("lr_schedule", lambda remaining: 0.05),
        ("ent_coef", 0.5),
        ("clip_range", 1e-4),
        ("vf_coef", 9.0),
        ("max_grad_norm", 1e-4),
        ("gamma", 0.5),
        ("gae_lambda", 0.1),
        ("n_epochs", 3),
        ("n_steps", 4),
        ("batch_size", 16),
        ("normalize_advantage", False),
        ("target_kl", 1e-9),
    ],
)
def test_a_setting_that_a_callback_changes_takes_effect(tmp_path, untouched, name, value):
    def change_once(locals):
        if locals["self"].num_timesteps == 32:
            setattr(locals["self"], name, value)

    assert weights(train(tmp_path, callback=at_each_step(change_once), **SHORT)) != untouched


def test_a_callback_that_changes_nothing_changes_nothing(tmp_path, untouched):
    assert weights(train(tmp_path, callback=at_each_step(lambda locals: True), **SHORT)) == untouched


def test_the_runs_zip_holds_its_settings(tmp_path):
    settings = {"gamma": 0.97, "gae_lambda": 0.7, "learning_rate": 0.004, "n_epochs": 3, "vf_coef": 0.9, "n_steps": 4}
    model = MaskablePPO.load(train(tmp_path, **SHORT, **settings, clip_range=0.1).folder / "model.zip")
    assert {name: getattr(model, name) for name in settings} == settings
    assert model.clip_range(1) == 0.1


def test_a_run_names_the_opponent_of_its_curve_and_its_callback(tmp_path):
    points = []
    run = train(tmp_path / "a", callback=points.append, eval_opponent="random", eval_games=400, total_steps=32)
    summary = json.loads((run.folder / "run.json").read_text())
    assert run.opponent == summary["opponent"] == "random"
    assert 0.4 < points[-1].score == summary["curve"][-1]["score"] < 0.6  # Against greedy it would be near 0.12


class AtTheEnd(BaseCallback):
    """Saves the untrained model, and calls a function with the model once it is trained."""

    def __init__(self, path, function):
        super().__init__()
        self.path, self.function = path, function

    def _on_training_start(self):
        self.model.save(self.path)
        self.first_digest = self.model.policy.agent("first").digest

    def _on_step(self):
        return True

    def _on_training_end(self):
        self.function(self.model)


@pytest.mark.parametrize("preset", ["which-coin", "which-coin-lstm", "which-coin-grandmaster"])
def test_set_parameters_takes_the_models_own_zip(tmp_path, preset):
    digests = []

    def go_back(model):
        trained = model.get_parameters()
        trained["policy"] = {name: tensor.clone() for name, tensor in trained["policy"].items()}
        digests.append(model.policy.agent("trained").digest)
        for source in (tmp_path / "first.zip", trained):
            model.set_parameters(source)
            digests.append(model.policy.agent("loaded").digest)

    callback = AtTheEnd(tmp_path / "first.zip", go_back)
    train(tmp_path / "run", preset, callback=callback, **SHORT)
    assert digests[1] == callback.first_digest != digests[0] == digests[2]


@pytest.mark.parametrize(("layers", "cause"), [([16], "separate policy and value layers"), ([8], "different network")])
def test_set_parameters_refuses_weights_that_the_network_cannot_hold(tmp_path, layers, cause):
    keywords = {"net_arch": layers, "activation_fn": torch.nn.ReLU}
    MaskablePPO("MlpPolicy", coin_training.make_vec_env(ID, 1), policy_kwargs=keywords).save(tmp_path / "stock.zip")
    callback = AtTheEnd(tmp_path / "first.zip", lambda model: model.set_parameters(tmp_path / "stock.zip"))
    with pytest.raises(ValueError, match=cause):
        train(tmp_path / "run", callback=callback, **SHORT)
