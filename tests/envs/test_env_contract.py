"""The single Gymnasium env and the PettingZoo env, on every id."""

import copy
import pickle
import random
import warnings
from collections import Counter

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test
from sample_games import IDS_AND_MODES, first_legal, last_info, pick, plain, play_on, small_network
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import coin_envs

every_id = pytest.mark.parametrize("id", coin_envs.IDS)
may_play_illegally = pytest.mark.filterwarnings("ignore:An illegal action")


def started(id, **options):
    """An env in which the learner is to act, with a legal action and an illegal one."""
    env = gym.make(id, first=0, **options)
    mask = env.reset(seed=0)[1]["action_mask"]
    return env, int(mask.argmax()), int(mask.argmin())


@pytest.mark.parametrize(("id", "mode"), IDS_AND_MODES)
def test_gymnasiums_and_sb3s_checkers_pass(id, mode):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "An illegal action")
        warnings.filterwarnings("ignore", r"(?s).*(image|CnnPolicy)")  # SB3 takes planes for a picture
        check_env(gym.make(id, observation=mode), skip_render_check=mode not in ("belief", "coins"))
        check_sb3_env(gym.make(id, observation=mode))


@every_id
@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo advises against dict observations.
def test_pettingzoos_checkers_pass_on_the_env_from_its_registry(id):
    api_test(pettingzoo.make("aec", id), num_cycles=30)
    seed_test(lambda: coin_envs.aec_env(id), num_cycles=20)


def test_an_id_can_name_its_package():
    assert gym.make("coin_envs:WhichCoin-v0").action_space == gym.spaces.Discrete(39)


@pytest.mark.property
@pytest.mark.parametrize(("id", "mode"), IDS_AND_MODES)
def test_observations_states_masks_and_rewards_keep_their_promises(id, mode):
    env, rng = gym.make(id, observation=mode, opponent="random", state_in_info=True), np.random.default_rng(0)
    _, info = env.reset(seed=0)
    for _ in range(250):
        old_mask = info["action_mask"]
        observation, reward, terminated, truncated, info = env.step(pick(old_mask, rng))
        mask = info["action_mask"]
        assert observation in env.observation_space and (observation.ndim == 1) == (mode != "planes")
        assert env.state() in env.state_space and np.array_equal(info["state"], env.state())
        assert mask.dtype == np.int8 and mask.any() and not np.shares_memory(mask, old_mask)
        assert plain(env.action_masks()) == plain(mask.astype(bool))
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        if terminated:
            assert info["outcome"] == {1: "win", -1: "loss", 0: "unfinished"}[reward]
            assert info["opponent"] == "random" and (info["reason"] == "max_turns") == truncated
            _, info = env.reset()
        else:
            assert reward == 0 and not truncated and set(info) == {"action_mask", "state"}


@pytest.mark.property
@every_id
def test_the_mask_is_exactly_what_step_accepts_and_a_refusal_changes_nothing(id):
    env, rng = gym.make(id, illegal="raise", first=0), np.random.default_rng(0)
    twin = gym.make(id, first=0)
    mask = env.reset(seed=0)[1]["action_mask"]
    twin.reset(seed=0)
    for _ in range(12):
        for action in np.flatnonzero(mask == 0):
            with pytest.raises(ValueError, match=f"action {action} is illegal"):
                env.step(action)
        result = env.step(action := pick(mask, rng))
        assert plain(result) == plain(twin.step(action))
        if result[2] or result[3]:
            result = env.reset(), twin.reset()[1]
        mask = result[-1]["action_mask"]


@every_id
def test_an_illegal_action_forfeits_with_one_warning(id):
    env, _, illegal = started(id)
    with pytest.warns(UserWarning, match="lost the game.*action_masks.*illegal='random'") as given:
        for _ in range(2):
            env.reset(seed=0)
            _, reward, terminated, truncated, info = env.step(illegal)
    assert len(given) == 1 and (reward, terminated, truncated) == (-1, True, False) and info["action_mask"].any()
    assert (info["illegal_action"], info["outcome"], info["reason"]) == (True, "loss", "illegal_action")


@pytest.mark.filterwarnings("error")
def test_illegal_random_plays_each_legal_action_and_says_so_only_in_info():
    env, spaces = gym.make("WhichCoin-v0", illegal="random", observation="present"), Counter()
    own_space = coin_envs.describe("WhichCoin-v0", observation="present").slices["own_space"]
    for seed in range(200):
        env.reset(seed=seed, options={"first": 0, "dice": [1]})
        observation, *_, info = env.step(38)
        assert info["illegal_action"] is True
        spaces[int(observation[own_space].argmax())] += 1
    assert set(spaces) == {3, 7, 8, 12} and min(spaces.values()) > 25


@every_id
@may_play_illegally
def test_pettingzoo_has_the_same_illegal_modes(id):
    envs = {mode: coin_envs.aec_env(id, illegal=mode, first=0) for mode in ("forfeit", "raise", "random")}
    for env in envs.values():
        env.reset(seed=0)
    before = envs["raise"].last()
    illegal = int(before[0]["action_mask"].argmin())
    with pytest.raises(ValueError, match="is illegal"):
        envs["raise"].step(illegal)
    assert plain(envs["raise"].last()) == plain(before)
    for mode, rewards in (("forfeit", [-1, 1]), ("random", [0, 0])):
        envs[mode].step(illegal)
        assert list(envs[mode].rewards.values()) == rewards and envs[mode].infos["player_0"]["illegal_action"]


@every_id
@pytest.mark.parametrize("illegal", ["forfeit", "raise", "random"])
def test_an_action_outside_the_space_or_outside_a_game_always_raises(id, illegal):
    with pytest.raises(ResetNeeded):
        gym.make(id, illegal=illegal).step(0)
    env, legal, _ = started(id, illegal=illegal)
    for action in (-1, env.action_space.n):
        with pytest.raises(ValueError, match="whole number from 0"):
            env.step(action)
    last_info(env, seed=0)
    with pytest.raises(ResetNeeded):
        env.step(legal)


@pytest.mark.parametrize("illegal", ["forfeit", "raise", "random"])
@pytest.mark.parametrize(("slot", "reward"), [(0, 1), (1, -1)])
def test_a_game_that_the_opponent_ends_at_once_gives_its_real_result_at_the_first_step(illegal, slot, reward):
    env = gym.make("WhichCoin-v0", opponent=lambda observation, mask: 16 + slot, illegal=illegal)
    for action in (0, 16, 38):
        _, info = env.reset(options={"first": 1, "dice": [4 - slot], "coins": range(6), "targets": [0, 1]})
        assert info["action_mask"].any() and env.action_masks().any() and "outcome" not in info
        _, given, terminated, _, info = env.step(action)
        assert (given, terminated) == (reward, True) and "illegal_action" not in info


def test_such_games_are_not_dealt_again():
    env = gym.make_vec("WhichCoin-v0", 4000, opponent="random", first=1)
    assert env.reset(seed=0)[1]["action_mask"].all(axis=1).mean() == pytest.approx(0.14, abs=0.02)


@every_id
@pytest.mark.parametrize("first", [None, 0, 1])
def test_who_starts_is_a_fair_roll_unless_an_option_or_a_script_says(id, first):
    options = {"setup": "random"} if "setup" in coin_envs.describe(id).options else {}
    env, starts = coin_envs.aec_env(id, first=first, **options), 0
    for seed in range(200):
        env.reset(seed=seed)
        starts += env.agent_selection == "player_1"
    assert starts == (pytest.approx(100, abs=25) if first is None else 200 * first)
    for seat, player in enumerate(env.possible_agents):
        env.reset(options={"first": seat})
        assert env.agent_selection == player


def test_the_seed_takes_over_after_scripted_dice_and_a_script_lasts_one_game():
    env, roll = coin_envs.aec_env("WhichCoin-v0"), coin_envs.describe("WhichCoin-v0").slices["roll"]
    rolls = []
    for seed in range(60):
        env.reset(seed=seed, options={"dice": [1, 2]})
        for action in (3, 3, None):
            rolls.append(env.state()[roll].argmax())
            env.reset() if action is None else env.step(action)
        rolls.append(env.state()[roll].argmax())
    assert [set(rolls[place::4]) for place in range(4)] == [{1}, {2}, set(range(6)), set(range(6))]


@every_id
def test_dice_may_outlast_the_game_and_an_unknown_key_warns_and_is_ignored(id):
    env = gym.make(id, max_turns=2)
    env.reset(seed=0, options={"dice": [1] * 500})
    play_on(env, 20)
    with pytest.warns(UserWarning, match="'colour' is ignored"):
        assert plain(env.reset(seed=1, options={"colour": 1})) == plain(env.reset(seed=1))


def opponents(id):
    return ["random", "greedy", "search:3", small_network(id), coin_envs.OpponentPool(["random", "greedy"])]


@every_id
def test_a_seed_fixes_the_games_and_the_opponent_and_no_global_generator_is_touched(id):
    def global_states():
        return random.getstate(), plain(np.random.get_state())

    for opponent in opponents(id):
        runs = []
        for global_seed, seed in enumerate((5, 5, 6)):
            random.seed(global_seed)
            np.random.seed(global_seed)
            before, env = global_states(), gym.make(id, opponent=opponent)
            env.reset()
            runs.append([plain(env.reset(seed=seed)), play_on(env, 25)])
            assert global_states() == before
        assert runs[0] == runs[1] != runs[2]


def test_unseeded_envs_differ():
    envs = [gym.make("TacticalGame-v0", setup="random") for _ in range(2)]
    assert plain(envs[0].reset()) != plain(envs[1].reset())


@every_id
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_continues_identically_and_independently(id, duplicate):
    for opponent in [*opponents(id), first_legal]:
        env = gym.make(id, opponent=opponent, events=opponent == "greedy")
        env.reset(seed=0, options={"dice": [1] * 9})
        play_on(env, 7)
        twin = duplicate(env)
        assert play_on(env, 15) == play_on(twin, 15)

    env = coin_envs.aec_env(id)
    env.reset(seed=0)
    twin = duplicate(env)
    for each in (env, twin):
        each.step(each.last()[0]["action_mask"].argmax())
    assert plain(env.last()) == plain(twin.last())


def test_the_state_holds_the_secrets_but_no_dice_to_come():
    env, coins = gym.make("WhichCoin-v0", first=0), [3, 1, 4, 0, 5, 2]
    states = []
    for seed in range(2):
        env.reset(seed=seed, options={"coins": coins, "targets": [0, 1], "dice": [1, seed]})
        states.append(env.state())
    assert np.array_equal(*states)
    assert coin_envs.describe("WhichCoin-v0").state.split(states[0])["coins"].argmax(axis=1).tolist() == coins


@every_id
def test_pettingzoo_plays_the_same_games_as_gymnasium(id):
    env, both = gym.make(id, opponent=first_legal), coin_envs.aec_env(id)
    for seed in range(5):
        rng, (observation, info) = np.random.default_rng(seed), env.reset(seed=seed)
        both.reset(seed=seed)
        while "outcome" not in both.infos["player_0"]:
            seen = both.last()[0]
            if both.agent_selection == "player_1":
                both.step(first_legal(*seen.values()))
                continue
            assert plain(list(seen.values())) == plain([observation, info["action_mask"]])
            both.step(action := pick(info["action_mask"], rng))
            observation, reward, *_, info = env.step(action)
        if "outcome" not in info:  # The opponent may have ended the game before the learner's first move.
            _, reward, *_, info = env.step(0)
        assert (reward, info["reason"]) == (both.rewards["player_0"], both.infos["player_0"]["reason"])


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_game_at_max_turns_is_terminated_and_truncated_in_every_form(id):
    options = {"max_turns": 1, "first": 0}
    names = coin_envs.describe(id)

    def last_step(reset, step):
        """Take the first legal action until the game ends. In Which Coin that is never a landing."""
        info = reset(seed=0)[1]
        while True:
            _, *results, info = step(info["action_mask"].argmax(axis=-1))
            if np.any(results[1:]):
                return np.ravel(results).tolist()

    single, vector = gym.make(id, **options), gym.make_vec(id, 1, **options)
    text = coin_envs.text_env(id, **options)
    assert last_step(single.reset, single.step) == last_step(vector.reset, vector.step) == [0, True, True]
    assert last_step(text.reset, lambda action: text.step(names.action_words(action))) == [0, True, True]

    games = coin_envs.make_batch(id, 1, **options)
    step = games.reset(seed=0)
    while not step.truncated[0]:
        step = games.step(step.action_mask.argmax(axis=1))
    assert step.terminated[0] and not step.rewards.any()

    zoo = coin_envs.aec_env(id, **options)
    zoo.reset(seed=0)
    while not zoo.last()[3]:
        zoo.step(zoo.last()[0]["action_mask"].argmax())
    assert all(zoo.terminations.values()) and all(zoo.truncations.values()) and not any(zoo.rewards.values())
