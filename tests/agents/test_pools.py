"""Opponent pools, and the wrapper that draws from one."""

import pickle
import pickletools
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from sample_games import first_legal, last_info, pick, small_network
from sample_policies import Signing

import coin_envs
from coin_envs import OpponentPool, SelfPlay

ID = "WhichCoin-v0"


def opponents_met(env, steps):
    met = Counter()
    for _ in range(steps):
        info = env.step(env.action_masks().argmax(axis=1))[4]
        met.update(info["opponent"][info["_opponent"]] if "opponent" in info else ())
    return met


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_self_play_draws_each_episodes_opponent_and_forwards_the_mask(id):
    env = SelfPlay(gym.make(id), OpponentPool(["random", "greedy", small_network(id)]))
    assert {last_info(env, seed)["opponent"] for seed in range(15)} == {"random", "greedy", "small"}
    assert np.array_equal(env.reset()[1]["action_mask"], env.action_masks())


def test_opponents_are_drawn_by_weight():
    pool = OpponentPool(["random"])
    pool.add("random", name="thrice", weight=3)
    env = gym.make_vec(ID, 500, opponent=pool, max_turns=2)
    env.reset(seed=0)
    met = opponents_met(env, 12)
    assert met["thrice"] / met.total() == pytest.approx(0.75, abs=0.03)


def test_a_new_member_plays_from_the_next_episode_and_a_dropped_one_finishes_its_own():
    pool = OpponentPool(["random"], max_size=1)
    env = gym.make_vec(ID, 50, opponent=pool, max_turns=2, first=0)
    env.reset(seed=0, options={"dice": [1, 1]})
    pool.add("greedy")
    assert opponents_met(env, 1) == {"random": 50}
    assert set(opponents_met(env, 6)) == {"greedy"}


def test_each_env_keeps_its_opponent_for_a_whole_episode():
    rng = np.random.default_rng(0)
    env = gym.make("TacticalGame-v0", opponent=OpponentPool([Signing("a"), Signing("b")]), max_turns=3)
    for seed in range(8):
        Signing.moves.clear()
        info = env.reset(seed=seed)[1]
        while "outcome" not in info:
            info = env.step(pick(info["action_mask"], rng))[4]
        assert set(Signing.moves) == {info["opponent"]}


def test_set_opponent_takes_effect_at_the_next_episode():
    env = gym.make(ID, first=0, max_turns=2)
    env.reset(seed=0, options={"dice": [1]})
    env.set_opponent("random")
    assert env.step(3)[4]["opponent"] == "greedy"
    assert last_info(env)["opponent"] == "random"


def test_a_full_pool_drops_its_oldest_addition_and_keeps_its_founders():
    pool = OpponentPool(["greedy"], max_size=3)
    for name in "abcd":
        pool.add("random", name=name)
    assert pool.names == ["greedy", "c", "d"]


def test_a_member_is_a_frozen_copy():
    class Bot:
        broken = False

        def act(self, view):
            assert not self.broken
            return view.legal_actions()[0]

    bot, pool = Bot(), OpponentPool([])
    pool.add(bot)
    bot.broken = True
    assert last_info(gym.make(ID, opponent=pool, first=1), 0)["opponent"] == "Bot"


def test_a_member_that_does_not_fit_is_refused_at_once_and_the_pool_stays_whole():
    pool = OpponentPool([first_legal], max_size=1)
    gym.make(ID, opponent=pool)
    with pytest.raises(ValueError, match=r"WhichCoin-v0.*TacticalGame-v0"):
        pool.add(small_network("TacticalGame-v0"))
    assert pool.names == ["first_legal"]


def test_an_empty_pool_says_so_and_works_once_it_is_filled():
    pool = OpponentPool([])
    env = SelfPlay(gym.make(ID), pool)
    with pytest.raises(ValueError, match="pool is empty"):
        env.reset()
    pool.add("random")
    assert last_info(env)["opponent"] == "random"


def test_a_pickled_pool_still_fits_a_game_whose_option_was_a_numpy_string():
    id, centre, pool = "TacticalGame-v0", np.str_("contested"), OpponentPool(["champion"])
    gym.make(id, centre=centre, opponent=pool).reset(seed=0)
    env = gym.make(id, centre=centre, opponent=pickle.loads(pickle.dumps(pool)))
    assert last_info(env, 0)["opponent"] == "champion"


def test_a_pool_keeps_its_limit_when_threads_add_at_once():
    pool, sizes = OpponentPool(["greedy", "random", "random", "random"], max_size=4), set()

    def add_many():
        for _ in range(1500):
            pool.add("random")
            sizes.add(len(pool))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            for future in [threads.submit(add_many) for _ in range(4)]:
                future.result()
    finally:
        sys.setswitchinterval(interval)
    assert sizes == {4}


def test_a_function_is_frozen_with_its_closure_and_its_defaults_and_can_be_pickled():
    def leaning(observation, mask, bonus=np.zeros(39)):  # noqa: B008
        return int((mask * (weights + bonus + 0.1)).argmax())

    def outcomes(spec):
        return coin_envs.evaluate(ID, spec, "random", games=40).outcomes

    weights = np.arange(39) < 16
    pool = OpponentPool([leaning])
    before = outcomes(leaning)
    weights[:] = ~weights
    leaning.__defaults__[0][16:22] = 1
    assert outcomes(pool) == outcomes(pickle.loads(pickle.dumps(pool))) == before != outcomes(leaning)
    assert last_info(pickle.loads(pickle.dumps(gym.make(ID, opponent=pool))))["opponent"] == "leaning"


def test_freezing_a_function_leaves_the_classes_that_it_uses_alone():
    class Local:
        def choose(self, mask):
            return int(mask.argmax())

    local, method = Local(), Local.choose
    OpponentPool([lambda observation, mask: local.choose(mask)])
    assert Local.choose is method


def test_a_function_that_cannot_be_copied_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"'<lambda>' can't be copied.*top level of a module"):
        OpponentPool([lambda observation, mask: lock and 0])


def test_a_pickled_pool_names_no_other_class_of_ours_and_a_later_version_is_refused():
    pool = OpponentPool(["greedy", "search:2:champion", small_network(ID), OpponentPool([first_legal, "search"])])
    gym.make(ID, opponent=pool)
    texts = {text for _, text, _ in pickletools.genops(pickle.dumps(pool)) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("coin_")} == {OpponentPool.__module__}
    with pytest.raises(ValueError, match="format version 2, but"):
        OpponentPool([]).__setstate__(pool.__getstate__() | {"format_version": 2})
