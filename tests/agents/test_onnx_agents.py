"""ONNX agents: what `save_agent` writes, what another framework may write, and what the reader refuses."""

import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import pytest
import torch
from damage import damaged_bytes, damaged_json, loads_or_is_refused
from models import ID, TinyCnn, assert_plays_as, new_model
from onnx import TensorProto, helper, numpy_helper
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import coin_envs
from coin_envs import load_agent
from coin_training import MaskableLstmPolicy, MaskableRecurrentPPO, make_vec_env, save_agent

FIXTURE = Path(__file__).parents[1] / "fixtures" / "agent-v1.onnx"
MINI, BOARD = "WhichCoinMini-v0", "TacticalGame6x6-v0"
METADATA = {"format_version": 1, "id": MINI, "observation": "belief"}


@pytest.fixture(scope="module")
def recurrent(tmp_path_factory):
    """An export takes seconds, so this model has every kind of memory and wrapper at once."""
    env = VecNormalize(VecFrameStack(make_vec_env(ID, 2, observation="present"), 2))
    model = new_model(MaskableRecurrentPPO, env, n_lstm_layers=2).learn(32)
    return model, save_agent(model, tmp_path_factory.mktemp("onnx") / "recurrent.onnx", ID)


def test_a_recurrent_model_under_wrappers_keeps_its_probabilities_over_whole_games(recurrent):
    assert_plays_as(*recurrent, games=20)


def test_it_plays_the_games_that_its_model_plays_in_pools_and_workers(recurrent):
    model, path = recurrent
    expected = coin_envs.evaluate(ID, model, "random", 40)
    pool = pickle.loads(pickle.dumps(coin_envs.OpponentPool([path])))
    found = coin_envs.evaluate(ID, pool, "random", 40)
    assert (found.outcomes, found.mean_turns, found.illegal_actions) == (expected.outcomes, expected.mean_turns, [0, 0])


def test_it_plays_without_torch_whatever_its_name_and_holds_no_paths(recurrent, tmp_path):
    copy = save_agent(recurrent[1], tmp_path / "copy.onnx", ID, deterministic=True).rename(tmp_path / "agent.zip")
    program = f"""
import sys, gymnasium, coin_envs
sys.modules["torch"] = None
gymnasium.make({ID!r}, opponent={str(copy)!r}, first=1).reset()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert load_agent(copy, ID).deterministic and b".py" not in copy.read_bytes()


def test_a_compiled_convolutional_model_keeps_its_probabilities_and_values(tmp_path):
    model = new_model(PPO, make_vec_env(BOARD, 2, observation="planes"), features_extractor_class=TinyCnn)
    model.policy = torch.compile(model.policy, backend="eager")
    path = save_agent(model, tmp_path / "cnn.onnx", BOARD)
    assert_plays_as(model, path, BOARD)
    step = coin_envs.make_batch(BOARD, 3, observation="planes", setup="random").reset(seed=0)
    values = load_agent(path, BOARD).value(step.observation, step.action_mask, None)
    assert np.allclose(values, model.policy.predict_values(torch.as_tensor(step.observation)).detach()[:, 0], atol=1e-5)


class SeesItsMask(MaskableLstmPolicy):
    def get_distribution(self, obs, lstm_states, episode_starts, action_masks=None):
        return super().get_distribution(obs * (1 + action_masks[:, :1]), lstm_states, episode_starts, action_masks)


def test_a_policy_with_a_method_of_its_own_is_saved_with_it(tmp_path):
    model = new_model(MaskableRecurrentPPO, policy=SeesItsMask, enable_critic_lstm=False)
    observations, masks = np.ones((2, 73), np.float32), np.arange(39) >= np.arange(2)[:, None]
    states = (torch.zeros(1, 2, 6),) * 2
    expected = model.policy.get_distribution(torch.ones(2, 73), states, torch.zeros(2), torch.as_tensor(masks))[0]
    agent = load_agent(save_agent(model, tmp_path / "own.onnx", ID), ID)
    found = agent.probabilities(observations, masks, memory=np.zeros((2, agent.memory_size)))
    assert np.allclose(found, expected.distribution.probs.detach(), atol=1e-6)


def test_a_perceptron_keeps_its_probabilities(tmp_path):
    model = new_model(env=VecNormalize(make_vec_env(ID, 2)), activation_fn=torch.nn.GELU).learn(32)
    assert_plays_as(model, save_agent(model, tmp_path / "mlp.onnx", ID))


class Own(torch.nn.Module):
    observation, memory_size = "present", 5

    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(35 + 11, 5), torch.nn.Linear(5, 11)

    def forward(self, observations, action_masks, memory):
        memory = self.cell(torch.cat([observations, action_masks.float()], 1), memory)
        return 3 * self.head(memory), memory


def test_a_users_own_module_keeps_its_probabilities_over_whole_games(tmp_path):
    module, games = Own(), coin_envs.make_batch(MINI, 8, autoreset=False, observation="present")
    agent, step, rows = load_agent(save_agent(module, tmp_path / "own.onnx", MINI), MINI), games.reset(0), np.arange(8)
    ours, theirs, ended = np.zeros((8, 2, 5), np.float32), torch.zeros(8, 2, 5), np.zeros(8, bool)
    while not ended.all():
        masks, seats = torch.as_tensor(step.action_mask), step.seat.astype(int)
        with torch.no_grad():
            logits, theirs[rows, seats] = module(torch.as_tensor(step.observation), masks, theirs[rows, seats])
        found, ours[rows, seats] = agent.decide(step.observation, step.action_mask, ours[rows, seats])
        assert abs(found - logits.masked_fill(~masks, -np.inf).softmax(1).numpy()).max() < 1e-5
        step = games.step(found.argmax(axis=1))
        ended |= step.terminated | step.truncated
    assert module.training and not agent.has_values


class Branches(torch.nn.Linear):
    def forward(self, observations):
        return super().forward(observations) * (2 if observations.sum() > 3 else 1)


class Differs(torch.nn.Linear):
    def forward(self, observations):
        return super().forward(observations) * (2 if torch.compiler.is_exporting() else 1)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (torch.nn.Linear(9, 11), r"observations of shape \(32,\).*raised RuntimeError"),
        (torch.nn.Linear(32, 4), r"logits of shape \(1, 11\), not \(1, 4\)"),
        (Branches(32, 11), "no branch on a tensor's values"),
        (Differs(32, 11), "as ONNX it plays differently"),
        ("greedy", "not a network"),
    ],
)
def test_what_would_not_play_as_it_does_is_not_written(model, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        save_agent(model, tmp_path / "agent.onnx", MINI)
    assert not list(tmp_path.iterdir())


def tensor(name, *shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def counting_model(metadata=METADATA):
    """Written without torch, as from JAX. Its memory counts its decisions, and its value is that count."""
    weights = {"weight": np.sin(np.arange(32 * 11)).reshape(32, 11), "one": np.ones(1)}
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["observation", "weight"], ["product"]),
            helper.make_node("Add", ["memory", "one"], ["next_memory"]),
            helper.make_node("Mul", ["product", "next_memory"], ["logits"]),
            helper.make_node("Identity", ["memory"], ["value"]),
        ],
        "counting",
        [tensor("observation", "n", 32), tensor("memory", "n", 1)],
        [tensor("logits", "n", 11), tensor("next_memory", "n", 1), tensor("value", "n", 1)],
        [numpy_helper.from_array(np.float32(array), name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, {"coin_envs": json.dumps(metadata)})
    return model


def written(model, folder):
    (folder / "agent.onnx").write_bytes(model.SerializeToString())
    return folder / "agent.onnx"


@pytest.mark.filterwarnings("error")
def test_the_stored_file_plays_as_its_graph_says():
    agent, observations = load_agent(FIXTURE, MINI), np.float32(np.random.default_rng(0).random((300, 32)))
    found, memory = agent.decide(observations, np.ones((300, 11), bool), np.full((300, 1), 2, np.float32))
    weights = np.exp(3 * observations @ np.sin(np.arange(32 * 11)).reshape(32, 11))
    assert np.allclose(found, weights / weights.sum(axis=1, keepdims=True), atol=1e-5) and (memory == 3).all()
    assert coin_envs.exploitability(MINI, FIXTURE, max_turns=2).exploitability > 0


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_graph_with_only_observations_and_logits_plays_on_every_id(id, tmp_path):
    env = gym.make(id).unwrapped
    size, actions = env.observation_space.shape[0], int(env.action_space.n)
    model = counting_model({**METADATA, "id": id, "observation": env.observation_mode})
    weight = numpy_helper.from_array(np.zeros((size, actions), np.float32), "weight")
    product = helper.make_node("MatMul", ["observation", "weight"], ["logits"])
    inputs, outputs = [tensor("observation", "n", size)], [tensor("logits", "n", actions)]
    model.graph.CopyFrom(helper.make_graph([product], "even", inputs, outputs, [weight]))
    assert coin_envs.evaluate(id, written(model, tmp_path), "greedy", 10).illegal_actions == [0, 0]


def adds(*arguments, **attributes):
    return lambda model: model.graph.node.append(helper.make_node(*arguments, **attributes))


def made_external(weight):
    onnx.external_data_helper.set_external_data(weight, "weights.bin")
    weight.ClearField("raw_data")
    return weight


def needs_more_memory(model):
    model.graph.initializer.append(numpy_helper.from_array(np.array([2**30]), "size"))
    model.graph.node.pop()
    adds("ConstantOfShape", ["size"], ["huge"])(model)
    adds("ReduceSum", ["huge"], ["total"])(model)
    adds("Add", ["memory", "total"], ["value"])(model)


def with_metadata(**changes):
    return lambda model: helper.set_model_props(model, {"coin_envs": json.dumps(METADATA | changes)})


EMPTY = helper.make_graph([], "empty", [], [])
FAULTS = {
    "no metadata key coin_envs": lambda model: model.ClearField("metadata_props"),
    "format version 2, but": with_metadata(format_version=2),
    "observation='present'": with_metadata(observation="present"),
    "weights in another file": lambda model: made_external(model.graph.initializer[0]),
    "in another file": adds("Constant", [], ["c"], value=made_external(numpy_helper.from_array(np.ones(2)))),
    "defines functions": lambda model: model.functions.add(name="f"),
    "sparse weights": lambda model: model.graph.sparse_initializer.add(),
    "has a subgraph": adds("If", ["one"], [], then_branch=EMPTY, else_branch=EMPTY),
    "'com.microsoft', is not standard": adds("Gelu", ["one"], ["g"], domain="com.microsoft"),
    "'MemcpyToHost'.*is not standard": adds("MemcpyToHost", ["one"], ["m"]),
    "is random": adds("RandomNormalLike", ["one"], ["r"]),
    "more than tensors of numbers": adds("SequenceEmpty", [], ["s"]),
    "the limit is 10,000": lambda model: model.graph.node.extend([model.graph.node[-1]] * 10_000),
    "a tensor may hold": lambda model: model.graph.initializer[0].dims.append(2**30),
    "within 2,048 MB": needs_more_memory,
    "inputs must be observation": lambda model: model.graph.input.append(tensor("obs", "n", 3)),
    "or neither": lambda model: model.graph.output.pop(1),
    "dynamic first dimension": lambda model: model.graph.input[0].CopyFrom(tensor("observation", 1, 32)),
    "tensor of bool": lambda model: model.graph.input.append(tensor("action_mask", "n", 11)),
    "onnxruntime can't run it": lambda model: model.graph.node.pop(0),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_file_outside_the_format_is_refused_with_the_cause(cause, tmp_path):
    FAULTS[cause](model := counting_model())
    with pytest.raises(ValueError, match=rf"agent\.onnx.*{cause}"):
        load_agent(written(model, tmp_path), MINI)


@pytest.mark.parametrize("output", ["product", "next_memory"])
def test_a_graph_that_mixes_a_batchs_games_is_refused(output, tmp_path):
    def normalised_over(axis):
        model = counting_model()
        (node,) = [node for node in model.graph.node if node.output == [output]]
        node.output[0] = "raw"
        adds("LogSoftmax", ["raw"], [output], axis=axis)(model)
        return written(model, tmp_path)

    with pytest.raises(ValueError, match=r"agent\.onnx.*over axis 0"):
        gym.make(MINI, opponent=normalised_over(0))
    assert load_agent(normalised_over(1), MINI).memory_size == 1


def test_a_graph_that_takes_too_long_is_refused(tmp_path, monkeypatch):
    model = counting_model()
    model.graph.initializer.append(numpy_helper.from_array(np.zeros((800, 800), np.float32), "power0"))
    model.graph.node.pop()
    for number in range(200):
        adds("MatMul", [f"power{number}", "power0"], [f"power{number + 1}"])(model)
    adds("ReduceSum", ["power200"], ["total"])(model)
    adds("Add", ["memory", "total"], ["value"])(model)
    monkeypatch.setattr("coin_envs.agents.interop.onnx_network.MAX_TRIAL_SECONDS", 0.05)
    with pytest.raises(ValueError, match=r"more than the limit of 0\.05 s"):
        load_agent(written(model, tmp_path), MINI)


def test_logits_that_are_not_numbers_name_the_agent(tmp_path):
    model = counting_model()
    model.graph.initializer[1].CopyFrom(numpy_helper.from_array(np.float32([np.nan]), "one"))
    with pytest.raises(coin_envs.AgentError, match=r"agent\.onnx.*NaN"):
        gym.make(MINI, opponent=written(model, tmp_path), first=1).reset()


def test_a_damaged_file_loads_or_is_refused_by_name(tmp_path, rounds=300):
    path, whole, rng, loaded = tmp_path / "agent.onnx", FIXTURE.read_bytes(), random.Random(0), 0
    for _ in range(rounds):
        metadata = damaged_json({**METADATA, "options": {"max_turns": 4}, "deterministic": True}, rng)
        for data in (damaged_bytes(whole, rng), counting_model(metadata).SerializeToString()):
            path.write_bytes(data)
            try:
                loaded += loads_or_is_refused(path, MINI)
            except coin_envs.AgentError as error:  # A damaged weight shows only in play
                assert "NaN or infinite" in str(error)
    assert 0 < loaded < 2 * rounds
