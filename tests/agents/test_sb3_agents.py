"""Users' Stable-Baselines3 models as agents: live, in zips, through `save_agent`, and in self-play."""

import base64
import functools
import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from damage import damaged_bytes, damaged_json, loads_or_is_refused
from sample_games import last_info, plain
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import coin_envs
from coin_envs import OpponentPool, SelfPlay, load_agent
from coin_training import SelfPlayCallback, make_vec_env, save_agent

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action")
ID = "WhichCoin-v0"


def new_model(algorithm=MaskablePPO, env=None, **policy_kwargs):
    """With weights large enough for a wrong activation to show."""
    model = algorithm(
        "MlpPolicy", env or make_vec_env(ID, 2), n_steps=8, batch_size=8, n_epochs=1, seed=0, device="cpu",
        policy_kwargs={"net_arch": [8, 8], "ortho_init": False, **policy_kwargs},
    )  # fmt: skip
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return model


def assert_plays_as(model, spec, id=ID, normalise=lambda observations: observations, **options):
    observations, info = gym.make_vec(id, 20, first=0, **options).reset(seed=0)
    masks, tensor = info["action_mask"].astype(bool), torch.as_tensor(normalise(observations))
    with torch.no_grad():
        expected = model.policy.get_distribution(tensor).distribution.probs.numpy() * masks
    chances = load_agent(spec, id, **options).probabilities(observations, masks)
    assert abs(chances - expected / expected.sum(axis=1, keepdims=True)).max() < 1e-4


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


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
@pytest.mark.parametrize(
    "policy_kwargs",
    [
        {},
        {"activation_fn": torch.nn.Tanh, "net_arch": []},
        {"activation_fn": torch.nn.ReLU},
        {"activation_fn": torch.nn.GELU},
        {"activation_fn": torch.nn.SiLU},
        {"activation_fn": torch.nn.ELU, "net_arch": {"pi": [9], "vf": [5, 4]}},
        {"activation_fn": torch.nn.LeakyReLU, "share_features_extractor": False},
    ],
)
def test_a_live_model_its_zip_and_its_saved_agent_give_its_probabilities(algorithm, policy_kwargs, tmp_path):
    model = new_model(algorithm, **policy_kwargs)
    path = zipped(model, tmp_path)
    for spec in (model, path, path.with_suffix(""), save_agent(model, tmp_path / "agent.safetensors", ID)):
        assert_plays_as(model, spec)


@pytest.mark.parametrize(("id", "mode"), [(ID, "present"), ("TacticalGame6x6-v0", "planes")])
def test_a_zip_is_checked_by_shape_and_a_saved_agent_keeps_its_mode(id, mode, tmp_path):
    model = new_model(env=make_vec_env(id, 2, observation=mode))
    path = zipped(model, tmp_path)
    with pytest.raises(ValueError, match=r"model\.zip takes observations of shape.*pass observation="):
        load_agent(path, id)
    assert_plays_as(model, path, id, observation=mode)
    saved = save_agent(model, tmp_path / "agent.safetensors", id, observation=mode)
    for spec in (saved, load_agent(f"search:2:{path}", id, observation=mode)):
        assert last_info(gym.make(id, opponent=spec), 0)["opponent"].endswith((".safetensors", ".zip"))


def test_a_live_model_is_frozen_and_loading_leaves_the_global_generators_alone(tmp_path):
    def global_states():
        return random.getstate(), plain(np.random.get_state()), plain(torch.get_rng_state().numpy())

    model = new_model().learn(16)
    path, before = zipped(model, tmp_path), global_states()
    agent, from_zip = load_agent(model, ID), load_agent(path, ID)
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(ID, opponent=model))
    assert last_info(env, 0)["opponent"] == "MaskablePPO" and env.spec.id == ID and global_states() == before
    model.learn(16)
    assert agent.digest == from_zip.digest != load_agent(model, ID).digest
    assert np.array_equal(agent.network.policy[0].weight, from_zip.network.policy[0].weight)


def test_vec_normalize_goes_into_a_saved_agent_and_makes_a_zip_refused(tmp_path):
    env = VecNormalize(make_vec_env(ID, 2), clip_obs=2)
    model = new_model(env=env).learn(32)
    for spec in (model, save_agent(model, tmp_path / "agent.safetensors", ID)):
        assert_plays_as(model, spec, normalise=env.normalize_obs)
    path = zipped(model, tmp_path)
    for spec in (path, MaskablePPO.load(path)):
        with pytest.raises(ValueError, match=r"VecNormalize.*save_agent"):
            load_agent(spec, ID)


class Doubling(FlattenExtractor):
    def forward(self, observations):
        return 2 * observations


@pytest.mark.parametrize(
    "policy_kwargs",
    [
        {"features_extractor_class": Doubling},
        {"features_extractor_class": type("MyFlattenExtractor", (Doubling,), {})},
        {"activation_fn": torch.nn.Softplus},
        {"activation_fn": functools.partial(torch.nn.LeakyReLU, 0.5)},
    ],
)
def test_a_model_that_we_cannot_reproduce_is_refused_as_a_zip_but_plays_live(policy_kwargs, tmp_path):
    model = new_model(**policy_kwargs).learn(16)
    with pytest.raises(ValueError, match=r"model\.zip.*pass the model$"):
        load_agent(zipped(model, tmp_path), ID)
    with pytest.raises(ValueError, match="can't be saved"):
        save_agent(model, tmp_path / "agent.safetensors", ID)
    assert last_info(gym.make(ID, opponent=OpponentPool([model]), first=1), 0)["opponent"] == "MaskablePPO"


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_such_a_model_is_frozen_masked_and_seeded_all_the_same(algorithm):
    def outcomes(agent, **options):
        result = coin_envs.evaluate(ID, agent, "random", 20, max_turns=20, **options)
        assert result.illegal_actions == [0, 0]
        return result.outcomes, result.mean_turns

    model = new_model(algorithm, activation_fn=torch.nn.Softplus).learn(16)
    agent, before = load_agent(model, ID, max_turns=20), torch.get_rng_state()
    played = outcomes(model)
    assert played == outcomes(model.policy) and torch.equal(before, torch.get_rng_state())
    torch.nn.init.normal_(model.policy.action_net.weight, std=5)
    assert outcomes(agent) == played != outcomes(model)


def test_such_a_model_draws_its_actions_with_its_own_probabilities():
    class Renamed(FlattenExtractor):
        pass

    model, twin = new_model(features_extractor_class=Renamed), new_model()
    twin.policy.load_state_dict(model.policy.state_dict())
    exact = coin_envs.evaluate(ID, twin, "random", 200, deterministic=True, max_turns=10)
    assert coin_envs.evaluate(ID, model, "random", 200, deterministic=True, max_turns=10).outcomes == exact.outcomes
    openings = []
    for spec in (model, twin):
        env = gym.make(ID, opponent=spec, first=1)
        openings.append(np.mean([env.reset(seed=seed, options={"dice": [3]})[0] for seed in range(500)], axis=0))
    assert abs(openings[0] - openings[1]).max() < 0.12 and ((openings[0] > 0.15) & (openings[0] < 0.85)).any()


def test_a_model_with_a_predict_of_its_own_is_asked_and_not_copied():
    class Fixed(MaskablePPO):
        def predict(self, observation, action_masks):
            return 12, None

    env = gym.make(ID, opponent=new_model(Fixed))
    assert all(env.reset(seed=seed, options={"first": 1, "dice": [1]})[0][12] for seed in range(10))


def test_other_algorithms_are_refused_where_they_would_play_wrongly(tmp_path):
    model = DQN("MlpPolicy", VecNormalize(make_vec_env(ID, 1)), buffer_size=1)
    with pytest.raises(ValueError, match="not PPO's or MaskablePPO's"):
        load_agent(zipped(model, tmp_path), ID)
    with pytest.raises(ValueError, match="VecNormalize"):
        load_agent(model, ID)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_pickle_in_a_zip_is_run(tmp_path):
    model, marker = new_model(), tmp_path / "ran"
    payload = pickle.dumps(Touches(marker))

    def in_every_field(members):
        fields = json.loads(members["data"])
        for field in fields.values():
            if isinstance(field, dict) and ":serialized:" in field:
                field[":serialized:"] = base64.b64encode(payload).decode()
        return {"data": json.dumps(fields), "policy.optimizer.pth": payload, "pytorch_variables.pth": payload}

    assert_plays_as(model, rewritten(zipped(model, tmp_path), in_every_field))
    torch.save({"action_net.weight": Touches(marker)}, weights := io.BytesIO())
    with pytest.raises(ValueError, match="holds more than weights"):
        load_agent(rewritten(zipped(model, tmp_path), lambda _: {"policy.pth": weights.getvalue()}), ID)
    assert not marker.exists()
    pickle.loads(payload)
    assert marker.exists()


def test_a_zip_past_the_limit_when_unpacked_is_refused(tmp_path):
    path = zipped(model := new_model(), tmp_path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("padding", b"")
        archive.getinfo("padding").file_size = 257 * 2**20
    with pytest.raises(ValueError, match="unpacked, it is larger than the limit of 256 MB"):
        load_agent(path, ID)
    torch.save({"action_net.weight": torch.zeros(1).expand(2**14, 2**14)}, weights := io.BytesIO())
    with pytest.raises(ValueError, match="limit of 256 MB"):
        load_agent(rewritten(zipped(model, tmp_path), lambda _: {"policy.pth": weights.getvalue()}), ID)
    assert_plays_as(model, rewritten(zipped(model, tmp_path), lambda _: {}, zipfile.ZIP_DEFLATED))
    with pytest.raises(ValueError, match="stored or deflated"):
        load_agent(rewritten(path, lambda _: {}, zipfile.ZIP_BZIP2), ID)


def test_a_damaged_zip_loads_or_is_refused_by_name(tmp_path, rounds=150):
    path, rng = zipped(new_model(activation_fn=torch.nn.ReLU), tmp_path), random.Random(0)
    whole, loaded = path.read_bytes(), 0
    fields_read = ("policy_class", "policy_kwargs", "action_space", "observation_space")

    def in_fields(members):
        fields = json.loads(members["data"])
        return {"data": json.dumps(damaged_json({name: fields[name] for name in fields_read}, rng))}

    def in_weights(members):
        return {"policy.pth": damaged_bytes(members["policy.pth"], rng)}

    for _ in range(rounds):
        for change in (None, in_fields, in_weights):
            path.write_bytes(whole if change else damaged_bytes(whole, rng))
            loaded += loads_or_is_refused(rewritten(path, change) if change else path, ID)
    assert 0 < loaded < 3 * rounds


@pytest.mark.parametrize("spec", ["random", "network"])
def test_sb3s_own_helper_runs_our_agents(spec):
    agent = load_agent(new_model() if spec == "network" else spec, ID)
    rewards, _ = evaluate_policy(agent, make_vec_env(ID, 4, illegal="raise"), 12, return_episode_rewards=True)
    assert len(rewards) == 12 and set(rewards) <= {-1, 0, 1}


@pytest.mark.parametrize("path", [None, 3, "agent.zip"])
def test_save_agent_checks_its_path(path):
    with pytest.raises(ValueError, match=r"path must name a \.safetensors file"):
        save_agent("random", path, ID)


def opponents_met(env):
    env.reset()
    steps = (env.step(np.argmax(env.env_method("action_masks"), axis=1)) for _ in range(150))
    return {info["opponent"] for step in steps for info in step[3] if "opponent" in info}


@pytest.mark.parametrize("mode", ["belief", "present"])
@pytest.mark.parametrize("batched", [True, False])
def test_the_callback_adds_snapshots_in_the_learners_observation_mode(batched, mode):
    pool, options = OpponentPool(["greedy"], max_size=3), {"observation": mode, "max_turns": 4}
    if batched:
        env = make_vec_env(ID, 2, opponent=pool, **options)
    else:
        env = DummyVecEnv([lambda: SelfPlay(gym.make(ID, **options), pool)] * 2)
    new_model(env=env).learn(48, callback=SelfPlayCallback(pool, every=16))
    assert pool.names == ["greedy", "step-32", "step-48"] and opponents_met(env) == set(pool.names)


def test_new_snapshots_reach_spawned_workers():
    pool = OpponentPool(["greedy"], max_size=3)
    env = SubprocVecEnv([lambda: coin_envs.SelfPlay(gym.make("WhichCoin-v0", max_turns=4), pool)], "spawn")
    try:
        new_model(env=env).learn(32, callback=SelfPlayCallback(pool, every=16))
        assert opponents_met(env) == {"greedy", "step-16", "step-32"}
        # One that we can't copy as weights goes across as a model.
        new_model(env=env, activation_fn=torch.nn.Softplus).learn(8, callback=SelfPlayCallback(pool, every=8))
        assert opponents_met(env) == {"greedy", "step-32", "step-8"}
    finally:
        env.close()


def test_the_callback_says_when_no_env_plays_its_pool():
    with pytest.raises(ValueError, match="no training env plays this pool"):
        new_model().learn(16, callback=SelfPlayCallback(OpponentPool()))
