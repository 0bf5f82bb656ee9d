"""Users' Stable-Baselines3 models as agents: live, in zips, through `save_agent`, and in self-play."""

import base64
import functools
import io
import json
import pickle
import random
import threading
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from damage import damaged_bytes, damaged_json, loads_or_is_refused
from models import ID, TinyCnn, assert_plays_as, new_model, rewritten, zipped
from released import FIRST_ZIP_OBJECTS
from sample_games import last_info, plain
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

import coin_envs
from coin_envs import OpponentPool, SelfPlay, load_agent
from coin_training import MaskableLstmPolicy, MaskableRecurrentPPO, SelfPlayCallback, make_vec_env, save_agent, train

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action")
FIXTURES = Path(__file__).parents[1] / "fixtures"
MINI = "WhichCoinMini-v0"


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
def test_a_zip_gets_the_mode_that_fits_its_shape_and_a_saved_agent_keeps_its_mode(id, mode, tmp_path):
    model = new_model(env=make_vec_env(id, 2, observation=mode))
    path = zipped(model, tmp_path)
    assert_plays_as(model, path, id)
    with pytest.raises(ValueError, match=rf"model\.zip takes observations of shape.*pass observation='{mode}'"):
        load_agent(path, id, observation=make_vec_env(id, 1).observation_mode)
    saved = save_agent(model, tmp_path / "agent.safetensors", id)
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
        assert_plays_as(model, spec)
    path = zipped(model, tmp_path)
    for spec in (path, MaskablePPO.load(path)):
        with pytest.raises(ValueError, match=r"env=VecNormalize\.load.*save_agent"):
            load_agent(spec, ID)
    env.save(tmp_path / "statistics")
    assert_plays_as(model, MaskablePPO.load(path, env=VecNormalize.load(tmp_path / "statistics", make_vec_env(ID, 2))))


def test_normalised_rewards_need_no_statistics(tmp_path):
    model = new_model(env=VecNormalize(make_vec_env(ID, 2), norm_obs=False)).learn(16)
    for spec in (model, zipped(model, tmp_path), MaskablePPO.load(tmp_path / "model")):
        assert_plays_as(model, spec)


def frozen_statistics(env):
    env = gym.wrappers.NormalizeObservation(env)
    env.obs_rms.update(np.random.default_rng(0).random((9, *env.observation_space.shape)))
    env.update_running_mean = False
    return env


def planes(wrapper):
    return wrapper(gym.make("TacticalGame6x6-v0", observation="planes"))


WRAPPED = {
    "stacked": lambda: VecFrameStack(make_vec_env(ID, 2), 3),
    "stacked, then normalised": lambda: VecNormalize(VecFrameStack(make_vec_env(ID, 2), 2)),
    "normalised, then stacked": lambda: VecFrameStack(VecNormalize(make_vec_env(ID, 2)), 2),
    "planes stacked first": lambda: VecFrameStack(planes(lambda env: DummyVecEnv([lambda: env])), 2, "first"),
    "planes stacked last": lambda: VecFrameStack(planes(lambda env: DummyVecEnv([lambda: env])), 2),
    "planes flattened": lambda: planes(gym.wrappers.FlattenObservation),
    "Gymnasium's stack": lambda: gym.wrappers.FrameStackObservation(gym.make(ID), 3),
    "Gymnasium's stack of zeros": lambda: gym.wrappers.FrameStackObservation(gym.make(ID), 2, padding_type="zero"),
    "Gymnasium's normalising": lambda: frozen_statistics(gym.make(ID)),
}


@pytest.mark.parametrize("kind", WRAPPED)
def test_a_live_model_keeps_its_wrappers_and_its_zip_is_refused_with_advice_that_works(kind, tmp_path):
    model, id = new_model(env=WRAPPED[kind]()).learn(16), "TacticalGame6x6-v0" if "planes" in kind else ID
    assert_plays_as(model, model, id)
    advice = "pass observation='planes'" if kind == "planes flattened" else "pass the model.*save_agent"
    with pytest.raises(ValueError, match=rf"model\.zip.*{advice}"):
        load_agent(zipped(model, tmp_path), id)
    if kind == "planes flattened":
        assert_plays_as(model, load_agent(zipped(model, tmp_path), id, observation="planes"), id)


@pytest.mark.parametrize("algorithm", [RecurrentPPO, MaskableRecurrentPPO])
@pytest.mark.parametrize(
    "policy_kwargs",
    [
        {"n_lstm_layers": 2, "activation_fn": torch.nn.ReLU},
        {"shared_lstm": True, "enable_critic_lstm": False, "net_arch": []},
        {"enable_critic_lstm": False},
    ],
)
def test_a_recurrent_model_and_its_zip_play_with_its_memory_and_give_its_values(algorithm, policy_kwargs, tmp_path):
    model, before = new_model(algorithm, **policy_kwargs), torch.get_rng_state()
    path, policy = zipped(model, tmp_path), model.policy
    for spec in (model, path):
        assert_plays_as(model, spec)
        agent, zeros = load_agent(spec, ID), (torch.zeros(policy.lstm_hidden_state_shape),) * 2
        observations, masks = np.float32([np.linspace(0, 1, 73)]), np.ones((1, 39), bool)
        memory = agent.decide(observations, masks, np.zeros((1, agent.memory_size)))[1]
        states = policy(torch.as_tensor(observations), RNNStates(zeros, zeros), torch.zeros(1), True)[3]
        value = policy.predict_values(torch.as_tensor(observations), states.vf, torch.zeros(1)).item()
        assert agent.value(observations, masks, memory) == pytest.approx([value], abs=1e-5)
    assert torch.equal(before, torch.get_rng_state())
    assert coin_envs.evaluate(ID, path, model, 20, max_turns=10).illegal_actions == [0, 0]


def test_a_convolutional_model_is_called_once_for_a_whole_batch(monkeypatch):
    id, sizes = "TacticalGame6x6-v0", []
    model = new_model(env=make_vec_env(id, 2, observation="planes"), features_extractor_class=TinyCnn).learn(16)
    assert_plays_as(model, model, id)
    envs = gym.make_vec(id, 50, opponent=model, setup="random", first=1)
    monkeypatch.setattr(TinyCnn, "forward", lambda self, planes: sizes.append(len(planes)) or self.layers(planes))
    envs.reset(seed=0)
    assert sizes[0] == 50 and len(sizes) <= 12


class Cooler(MaskableLstmPolicy):
    def _get_action_dist_from_latent(self, latent_pi):
        return super()._get_action_dist_from_latent(2 * latent_pi)


def test_a_recurrent_policy_with_a_method_of_its_own_plays_by_it():
    model = new_model(MaskableRecurrentPPO, policy=Cooler)
    assert_plays_as(model, model)


class Changed(MaskableActorCriticPolicy):
    def __init__(self, *arguments, change, **keywords):
        super().__init__(*arguments, **keywords)
        change(self)


def with_a_bias_towards_the_first_action(policy):
    stock = policy.action_dist.proba_distribution
    policy.action_dist.proba_distribution = lambda action_logits: stock(action_logits + torch.eye(39)[0])


CHANGES = {
    "mixes the activations": lambda policy: policy.mlp_extractor.policy_net.__setitem__(1, torch.nn.ReLU()),
    "has the layer LayerNorm": lambda policy: policy.mlp_extractor.policy_net.append(torch.nn.LayerNorm(8)),
    "runs code of its own": lambda policy: policy.action_net.register_forward_hook(lambda _, __, out: 2 * out),
    "its policy runs code": with_a_bias_towards_the_first_action,
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_changed_policy_plays_as_itself_and_says_why_it_needs_onnx(cause, tmp_path):
    model = new_model(policy=Changed, change=CHANGES[cause])
    assert_plays_as(model, model)
    with pytest.raises(ValueError, match=rf"{cause}.*\.onnx"):
        save_agent(model, tmp_path / "agent.safetensors", ID)
    with pytest.raises(ValueError, match=r"its policy, from 'test_sb3_agents'.*pass the model$"):
        load_agent(zipped(model, tmp_path), ID)


def test_a_change_that_leaves_the_play_alone_is_still_compiled(tmp_path):
    model = new_model(
        policy=Changed,
        change=lambda policy: policy.mlp_extractor.policy_net.insert(2, torch.nn.Dropout(0.5)),
        features_extractor_class=type("Renamed", (FlattenExtractor,), {}),
        activation_fn=functools.partial(torch.nn.ReLU, inplace=True),
    )
    assert_plays_as(model, save_agent(model, tmp_path / "agent.safetensors", ID))


@pytest.mark.parametrize("activation", [torch.nn.Tanh, torch.nn.Softplus])
def test_a_model_under_torch_compile_is_masked(activation, tmp_path):
    model = new_model(PPO, activation_fn=activation)
    model.policy.mlp_extractor.policy_net = torch.compile(model.policy.mlp_extractor.policy_net, backend="eager")
    model.policy = torch.compile(model.policy, backend="eager")
    specs = [model, model.policy, *[zipped(model, tmp_path)] * (activation is torch.nn.Tanh)]
    with torch.compiler.set_stance("force_eager"):
        for spec in specs:
            assert_plays_as(model, spec)
    assert coin_envs.evaluate(ID, model, "random", 20).illegal_actions == [0, 0]


class Inverts(gym.Wrapper):
    def step(self, action):
        observation, *rest = self.env.step(action)
        return -observation, *rest


def transformed(function, space=None):
    return gym.wrappers.TransformObservation(env := gym.make(ID), function, space or env.observation_space)


REFUSED = {
    "TransformObservation changes the observations": lambda: new_model(env=transformed(lambda x: x[::-1].copy())),
    "RescaleObservation changes": lambda: new_model(env=gym.wrappers.RescaleObservation(gym.make(ID), -1, 1)),
    "TransformAction changes the actions": lambda: new_model(
        env=gym.wrappers.TransformAction(gym.make(ID), lambda action: 38 - action, gym.spaces.Discrete(39))
    ),
    "don't lie between 0 and 1": lambda: new_model(env=Inverts(gym.make(ID, max_turns=100))).learn(8),
    "is a Dict": lambda: new_model(
        env=transformed(lambda x: {"x": x}, gym.spaces.Dict(x=gym.spaces.Box(0, 1, (73,)))), policy="MultiInputPolicy"
    ),
    "action space is a Box": lambda: new_model(PPO, env="Pendulum-v1"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_model_whose_wrappers_we_cannot_apply_is_refused_with_the_cause(cause):
    with pytest.raises(ValueError, match=cause):
        load_agent(REFUSED[cause](), ID)


@pytest.mark.parametrize(("version", "first"), [("1.6.2", [0.0622506, 0.0823969]), ("2.3.2", [0.1479496, 0.0361091])])
def test_an_older_sb3s_zip_gives_the_probabilities_that_it_gave(version, first):
    agent = load_agent(FIXTURES / "older-sb3" / f"{version}.zip", MINI)
    assert agent.probabilities(np.linspace(0, 1, 32))[:2] == pytest.approx(first, abs=1e-6)


def test_a_zip_that_release_1s_callbacks_wrote_is_an_opponent():
    path = FIXTURES / "release-1" / "callback.zip"
    model = MaskablePPO.load(path, env=make_vec_env(MINI, 2), device="cpu", custom_objects=FIRST_ZIP_OBJECTS)
    assert_plays_as(model, path, MINI)


def test_a_zip_that_holds_our_own_agent_file_plays_that(tmp_path):
    own = save_agent("champion", tmp_path / "own.safetensors", ID).read_bytes()
    path = rewritten(zipped(new_model(), tmp_path), lambda _: {"agent.safetensors": own})
    assert load_agent(path, ID).digest == load_agent("champion", ID).digest


@pytest.mark.parametrize("network", ["mlp", "lstm"])
def test_our_trainers_model_plays_alike_as_a_zip_and_live(network, tmp_path):
    settings = {"total_steps": 16, "n_envs": 2, "n_steps": 4, "batch_size": 8, "eval_games": 2, "final_games": 2}
    run = train("which-coin-mini", overrides={**settings, "network": network, "layers": [4]}, out=tmp_path / "run")
    path, observation = Path(run.folder, "model.zip"), np.linspace(0, 1, 32)
    agents = [load_agent(spec, MINI) for spec in (path, MaskablePPO.load(path))]
    assert np.array_equal(*(agent.probabilities(observation, memory=np.zeros(agent.memory_size)) for agent in agents))


@pytest.mark.parametrize("name", ["lr0.001", "weights.onnx", "weights.safetensors", "weights.zip"])
def test_a_file_is_known_by_its_content(name, tmp_path):
    model = new_model()
    for path in (zipped(model, tmp_path), save_agent(model, tmp_path / "agent.safetensors", ID)):
        assert load_agent(path.replace(tmp_path / name), ID).digest == load_agent(model, ID).digest


def test_no_zip_is_loaded_by_a_torch_with_known_holes(tmp_path, monkeypatch):
    path = zipped(new_model(), tmp_path)
    monkeypatch.setattr(torch, "__version__", "2.9.1+cpu")
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("the zip reached torch.load"))
    with pytest.raises(ValueError, match=r'torch 2\.9\.1.*pip install "torch>=2\.10"'):
        load_agent(path, ID)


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
    with pytest.raises(ValueError, match=r"can't be saved.*\.onnx"):
        save_agent(model, tmp_path / "agent.safetensors", ID)
    assert_plays_as(model, model)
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
        def forward(self, observations):
            return observations

    model, twin = new_model(features_extractor_class=Renamed), new_model()
    twin.policy.load_state_dict(model.policy.state_dict())
    exact = coin_envs.evaluate(ID, twin, "random", 200, deterministic=True, max_turns=10)
    assert coin_envs.evaluate(ID, model, "random", 200, deterministic=True, max_turns=10).outcomes == exact.outcomes
    openings = []
    for spec in (model, twin):
        env = gym.make(ID, opponent=spec, first=1)
        openings.append(np.mean([env.reset(seed=seed, options={"dice": [3]})[0] for seed in range(500)], axis=0))
    assert abs(openings[0] - openings[1]).max() < 0.12 and ((openings[0] > 0.15) & (openings[0] < 0.85)).any()


def test_a_model_with_a_predict_of_its_own_is_asked_and_not_copied(tmp_path):
    class Fixed(MaskablePPO):
        def predict(self, observation, action_masks):
            return 12, None

    env = gym.make(ID, opponent=new_model(Fixed))
    assert all(env.reset(seed=seed, options={"first": 1, "dice": [1]})[0][12] for seed in range(10))
    with pytest.raises(ValueError, match="can't be saved: it has a predict of its own"):
        save_agent(new_model(Fixed), tmp_path / "agent.onnx", ID)


def test_other_algorithms_are_refused_where_they_would_play_wrongly(tmp_path):
    model = DQN("MlpPolicy", VecNormalize(make_vec_env(ID, 1)), buffer_size=1)
    with pytest.raises(ValueError, match="not PPO's or MaskablePPO's"):
        load_agent(zipped(model, tmp_path), ID)
    with pytest.raises(ValueError, match=r"not an actor-critic.*VecNormalize"):
        load_agent(model, ID)
    model = DQN("MlpPolicy", make_vec_env(ID, 1, illegal="random", observation="present"), buffer_size=50).learn(8)
    with pytest.raises(ValueError, match=r"from 'stable_baselines3\.dqn\.policies'.*pass the model$"):
        load_agent(zipped(model, tmp_path), ID)
    assert coin_envs.evaluate(ID, DQN.load(tmp_path / "model"), "random", 4, max_turns=4, illegal="random").games == 4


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


@pytest.mark.parametrize(("algorithm", "rounds"), [(MaskablePPO, 150), (MaskableRecurrentPPO, 40)])
def test_a_damaged_zip_loads_or_is_refused_by_name(tmp_path, algorithm, rounds):
    path, rng = zipped(new_model(algorithm, activation_fn=torch.nn.ReLU), tmp_path), random.Random(0)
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


def test_a_function_that_calls_a_model_is_frozen_with_it():
    def outcomes(spec):
        return coin_envs.evaluate(ID, spec, "random", 40).outcomes

    def likeliest(observation, mask):
        return model.predict(observation, deterministic=True, action_masks=mask)[0]

    pool = OpponentPool(["greedy"], max_size=1)
    model = new_model(env=make_vec_env(ID, 2, opponent=pool)).learn(16)
    pool.add(likeliest)
    before = outcomes(likeliest)
    torch.nn.init.normal_(model.policy.action_net.weight, std=5)
    assert outcomes(pool) == before != outcomes(likeliest)


def test_the_callback_says_when_no_env_plays_its_pool():
    with pytest.raises(ValueError, match="no training env plays this pool"):
        new_model().learn(16, callback=SelfPlayCallback(OpponentPool()))


@pytest.mark.parametrize("algorithm", [MaskablePPO, MaskableRecurrentPPO])
def test_self_play_with_stacked_frames_counts_across_calls_of_learn(algorithm):
    pool = OpponentPool(["greedy"])
    env = make_vec_env(ID, 2, opponent=pool, max_turns=4, illegal="raise")
    model, callback = new_model(algorithm, env=VecFrameStack(env, 3)), SelfPlayCallback(pool, every=32)
    for resets in (True, True, False, True):
        model.learn(16, callback=callback, reset_num_timesteps=resets)
    assert pool.names == ["greedy", "step-32", "step-64"] and opponents_met(env) == set(pool.names)


def test_the_callback_refuses_what_it_cannot_copy_before_training():
    pool = OpponentPool()
    wrapped = new_model(env=SelfPlay(transformed(lambda observation: observation / 2), pool))
    locked = new_model(env=make_vec_env(ID, 2, opponent=pool))
    locked.policy.lock = threading.Lock()
    for model, cause in ((wrapped, "changes the observations"), (locked, "can't be copied")):
        with pytest.raises(ValueError, match=f"can't take snapshots.*{cause}"):
            model.learn(16, callback=SelfPlayCallback(pool))
        assert model.num_timesteps == 0
