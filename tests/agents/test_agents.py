"""Every kind of agent spec but SB3's, with the refusals and warnings."""

import os
import shlex
import shutil
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from sample_games import first_legal, last_info, plain, play_on, small_network

import coin_envs
from coin_envs import AgentError, load_agent

ID = "WhichCoin-v0"
FIXTURE = Path(__file__).parents[1] / "fixtures" / "agent-v1.safetensors"
every_id = pytest.mark.parametrize("id", coin_envs.IDS)


def games_against(opponent, id=ID, **options):
    env = gym.make(id, opponent=opponent, **options)
    env.reset(seed=0)
    return [result[:4] for result in play_on(env, 30) if len(result) == 5]


@every_id
@pytest.mark.parametrize("name", ["random", "greedy", "search:2"])
def test_a_built_in_agent_plays_under_its_name_and_a_loaded_one_is_itself_a_spec(id, name):
    assert last_info(gym.make(id, opponent=name.upper()), 0)["opponent"] == name
    assert games_against(load_agent(load_agent(name, id), id), id) == games_against(name, id)


@every_id
def test_a_file_and_a_run_folder_play_as_the_network_that_was_written(id, tmp_path):
    agent = small_network(id)
    path = agent.save(tmp_path / "best.safetensors")
    assert games_against(path, id) == games_against(str(tmp_path), id) == games_against(agent, id)
    assert games_against(small_network(id, seed=1), id) != games_against(agent, id)


def test_the_first_format_still_reads():
    """Its first unit is the mean input, clipped to 1.5, and the logit of action n is that times n / 10."""
    agent = load_agent(FIXTURE, "WhichCoinMini-v0")
    weights = np.exp(1.5 * np.arange(11) / 10)
    assert agent.probabilities(np.ones(agent.shape)) == pytest.approx(weights / weights.sum(), abs=1e-6)


def test_a_pool_needs_no_file_once_it_has_read_it(tmp_path):
    pool = coin_envs.OpponentPool([path := shutil.copy(FIXTURE, tmp_path)])
    Path(path).unlink()
    assert last_info(gym.make("WhichCoinMini-v0", opponent=pool))["opponent"] == path


def test_an_opponent_gets_its_own_observation_mode(tmp_path):
    def shapes_given(wrap):
        shapes = set()
        games_against(wrap(lambda seen, mask: shapes.add(seen.shape) or int(mask.argmax())), observation="history")
        return shapes

    assert shapes_given(lambda code: code) == {gym.make(ID).observation_space.shape}
    assert shapes_given(lambda code: load_agent(code, ID, observation="present")) == {
        gym.make(ID, observation="present").observation_space.shape
    }
    path = (agent := small_network(ID, observation="present")).save(tmp_path / "agent.safetensors")
    assert games_against(load_agent(path, ID, observation="history")) == games_against(agent)


def test_a_file_that_does_not_fit_is_refused_with_both_sides_named():
    with pytest.raises(ValueError, match=r"agent-v1.*\(32,\), but WhichCoin-v0.*\(73,\).*trained on WhichCoinMini-v0"):
        gym.make(ID, opponent=FIXTURE)
    with pytest.raises(ValueError, match=r"shape \(\d+,\).*but WhichCoin-v0 with observation='history' has shape"):
        gym.make(ID, opponent=small_network(ID, observation="history"), max_turns=10)


@pytest.mark.parametrize(
    ("id", "options", "trained_with", "flags"),
    [
        ("TacticalGame6x6-v0", {}, {"id": "TacticalGame-v0"}, []),
        ("TacticalGame-v0", {"centre": "any"}, {"centre": "contested"}, ["--set", 'options.centre="any"']),
        ("TacticalGame-v0", {"ranges": (1, 1, 2)}, {"ranges": [1, 2, 3]}, ["--set", "options.ranges=[1, 1, 2]"]),
    ],
)
def test_a_file_for_other_rules_plays_and_says_how_they_differ(id, options, trained_with, flags, tmp_path):
    path = small_network("TacticalGame-v0").save(tmp_path / "agent.safetensors")
    for spec in (coin_envs.OpponentPool(["greedy", path]), f"search:2:{path}", path):
        with pytest.warns(UserWarning, match=f"was trained on rules with {min(trained_with)}=") as given:
            agent = load_agent(spec, id, **options)
            assert games_against(agent, id, **options)
        assert len(given) == 1 and agent.trained_with == trained_with
    if os.name != "nt":
        assert shlex.split(agent.other_rules.split("`")[1]) == ["coin-train", "run", id, *flags]
    assert load_agent(path, "TacticalGame-v0").other_rules is None
    with warnings.catch_warnings(action="error"):
        gym.make("TacticalGame-v0", opponent=path)


@pytest.mark.parametrize("spec", ["random", "network"])
def test_predict_takes_one_observation_or_a_batch_and_keeps_to_the_mask(spec):
    spec = small_network(ID) if spec == "network" else spec
    observations, info = gym.make_vec(ID, 3, first=0).reset(seed=0)
    agent, masks = load_agent(spec, ID, seed=1), info["action_mask"]
    actions, state = agent.predict(observations, state="kept", episode_start=None, action_masks=masks)
    assert actions.shape == (3,) and masks[range(3), actions].all() and state == "kept"
    assert np.array_equal(load_agent(spec, ID, seed=1).predict(observations, action_masks=masks)[0], actions)
    assert agent.predict(observations[0])[0].shape == ()
    drawn = agent.predict(observations[[0] * 4000], action_masks=masks[[0] * 4000])[0]
    chances = agent.probabilities(observations[0], masks[0])
    assert np.bincount(drawn, minlength=39) / 4000 == pytest.approx(chances, abs=0.03)


def test_a_network_samples_unless_it_is_told_not_to():
    def first_moves(agent):
        env = gym.make_vec(ID, 2000, opponent=agent)
        observations, _ = env.reset(seed=0, options={"first": 1, "dice": [1], "targets": [0, 1]})
        return observations[:, :16].mean(axis=0)

    both = coin_envs.aec_env(ID)
    both.reset(options={"first": 1, "dice": [1], "targets": [0, 1]})
    chances = small_network(ID).probabilities(*both.last()[0].values())[:16]
    assert first_moves(small_network(ID)) == pytest.approx(chances, abs=0.04) and chances.max() < 0.9
    assert first_moves(load_agent(small_network(ID), ID, deterministic=True))[chances.argmax()] == 1


def test_an_object_with_predict_has_its_state_kept_for_each_game():
    class Counting:
        def predict(self, observation, state, episode_start, deterministic, action_masks):
            calls.append((state, bool(episode_start[0])))
            return action_masks.argmax(), (state or 0) + 1

    calls, env = [], gym.make_vec("TacticalGame-v0", 2, opponent=Counting(), max_turns=1, first=0)
    env.reset(seed=0)
    for _ in range(2):
        for action in (*range(6), 200, 0):
            env.step([action] * 2)
    assert calls == [(None, True), *((count, False) for count in range(1, 6))] * 4


def test_predict_gets_no_mask_unless_it_takes_one():
    class Unmasked:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return np.array([3]), None

    observation, _ = gym.make(ID, opponent=Unmasked()).reset(options={"first": 1, "dice": [1]})
    assert observation[3] == 1


@every_id
def test_an_object_with_act_gets_the_seats_view_and_can_ask_a_loaded_agent(id):
    class Asking:
        agent = load_agent("greedy", id, max_turns=3)  # Fitted to other rules than it is asked about

        def act(self, view):
            assert view.seat == 1 and view.legal_actions() == np.flatnonzero(view.action_mask()).tolist()
            return self.agent.act(view)

    assert games_against(Asking(), id) == games_against(Asking(), id)


def test_a_network_asked_about_a_game_that_it_does_not_fit_refuses():
    class Asking:
        def act(self, view):
            return small_network(ID, observation="history", max_turns=2).act(view)

    with pytest.raises(AgentError, match="takes observations of shape"):
        games_against(Asking())


def crashes(observation, mask):
    raise KeyError("oops")


def ignores_the_mask(observation, mask):
    return int(mask.argmin())


@pytest.mark.parametrize("make", [gym.make, lambda id, **options: gym.make_vec(id, 2, **options)])
@pytest.mark.parametrize(
    ("opponent", "message"),
    [
        (crashes, "'crashes' raised KeyError: 'oops'"),
        (ignores_the_mask, "'ignores_the_mask' returned the illegal action 0"),
        *((lambda *_, answer=answer: answer, "'<lambda>' returned an illegal") for answer in (None, 39, -1, np.nan)),
    ],
)
def test_an_opponent_at_fault_is_named_and_the_env_works_after_a_reset(make, opponent, message):
    env, script = make(ID, opponent=opponent), {"first": 0, "dice": [1, 1]}
    before = env.reset(seed=0, options=script)
    action = np.full(env.action_space.shape, 3)
    with pytest.raises(AgentError, match=message):
        env.step(action)
    with pytest.raises(ResetNeeded):
        env.step(action)
    assert plain(env.reset(seed=0, options=script)) == plain(before)


def test_a_function_cannot_change_the_game_through_what_it_is_given():
    def vandal(observation, mask):
        action = first_legal(observation, mask)
        observation[:], mask[:] = np.nan, True
        return action

    assert games_against(vandal) == games_against(first_legal)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gredy", "did you mean 'greedy'.*random, greedy, cautious, search, search:N, champion"),
        ("", "there is no agent"),
        ("~nobody/x" * 999, "there is no agent"),
        ("a\0b", "there is no agent"),
        (Path(__file__).parent, "not a run folder"),
        (Path(__file__), "not a whole safetensors file"),
        *((f"search:{budget}", "whole number from 1 to 1,000,000") for budget in ("", 0, -1, 1.5, "²", 10**7, 10**30)),
        ("search:5:search", "must give action probabilities"),
        ("search:5:" * 2000, "must give action probabilities"),
        *((spec, "an agent must be one of") for spec in (None, 3, b"greedy", ["greedy"], dict, np.ones(2))),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_a_bad_spec_says_what_is_wrong(spec, message):
    with pytest.raises(ValueError, match=message):
        load_agent(spec, ID)


@every_id
def test_an_opponent_that_takes_no_mask_needs_illegal_random(id):
    class Maskless:
        def predict(self, observation):
            return coin_envs.describe(id).action_count - 1, None

    def play(**options):
        env = gym.make(id, first=1, max_turns=4, **options)
        _, info = env.reset(seed=0)
        while "outcome" not in info:
            *_, info = env.step(int(info["action_mask"].argmax()))
        return info

    assert play(opponent=Maskless(), illegal="random")["reason"] != "illegal_action"
    with pytest.raises(AgentError, match="illegal='random'"):
        play(opponent=Maskless())
    with pytest.raises(AgentError, match="use its mask"):
        play(opponent=lambda observation, mask: int(mask.argmin()), illegal="random")
