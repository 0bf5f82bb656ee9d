"""The public batch with both seats."""

import gymnasium as gym
import numpy as np
import pytest

import coin_envs

every_id = pytest.mark.parametrize("id", coin_envs.IDS)


def pick(rng, masks):
    return (rng.random(masks.shape) * masks).argmax(axis=-1)


def advanced(id, count=16, steps=15, **options):
    games, rng = coin_envs.make_batch(id, count, **options), np.random.default_rng(0)
    step = games.reset(seed=3)
    for _ in range(steps):
        step = games.step(pick(rng, step.action_mask))
    return games, step


def play_out(games):
    step, rewards, states = games.current(), 0, []
    while not games.finished().all():
        step = games.step(step.action_mask.argmax(axis=1))
        rewards = rewards + step.rewards
        states.append(games.state())
    return rewards, np.array(states)


@every_id
def test_each_game_is_the_pettingzoo_game_of_its_seed(id):
    games, rng = coin_envs.make_batch(id, 3, max_turns=6), np.random.default_rng(0)
    envs = [coin_envs.aec_env(id, max_turns=6) for _ in range(3)]
    step, endings = games.reset(seed=5), 0
    for row, env in enumerate(envs):
        env.reset(seed=5 + row)
    for _ in range(90):
        for row, env in enumerate(envs):
            assert env.agent_selection == f"player_{step.seat[row]}"
            seen = env.observe(env.agent_selection)
            assert np.array_equal(seen["observation"], step.observation[row])
            assert np.array_equal(seen["action_mask"], step.action_mask[row])
        assert np.array_equal(games.observe(step.seat), step.observation)
        assert all(map(np.array_equal, games.current()[:3], step[:3]))
        actions = pick(rng, step.action_mask)
        step = games.step(actions)
        for row, env in enumerate(envs):
            env.step(actions[row])
            assert step.rewards[row].tolist() == [env.rewards["player_0"], env.rewards["player_1"]]
            assert (step.terminated[row], step.truncated[row]) == (
                env.terminations["player_0"],
                env.truncations["player_0"],
            )
            if step.terminated[row] or step.truncated[row]:
                endings += 1
                env.reset()
    assert endings >= 3


@pytest.mark.parametrize("opponent", ["greedy", "champion"])
def test_against_an_opponent_it_plays_the_vector_envs_games(opponent):
    games, rng = coin_envs.make_batch("WhichCoin-v0", 32, opponent=opponent), np.random.default_rng(0)
    envs = gym.make_vec("WhichCoin-v0", 32, opponent=opponent, autoreset_mode="SameStep")
    step, _ = games.reset(seed=1), envs.reset(seed=1)
    for _ in range(40):
        actions = pick(rng, step.action_mask)
        step, (observations, rewards, terminated, *_) = games.step(actions), envs.step(actions)
        assert not step.seat.any()
        assert np.array_equal(step.observation, observations)
        assert np.array_equal(step.rewards[:, 0], rewards)
        assert np.array_equal(step.terminated, terminated)


@every_id
def test_without_autoreset_a_game_ends_once_and_stays(id):
    games = coin_envs.make_batch(id, 8, autoreset=False, max_turns=4)
    step, endings = games.reset(seed=0), 0
    while not games.finished().all():
        step = games.step(step.action_mask.argmax(axis=1))
        endings = endings + step.terminated
    last = games.state()
    step = games.step(np.full(8, -1))
    assert endings.tolist() == [1] * 8
    assert np.array_equal(games.state(), last)
    assert step.action_mask.all()
    assert not (step.rewards.any() or step.terminated.any() or step.truncated.any())


@every_id
def test_copies_keep_the_secrets_and_samples_keep_only_the_view(id):
    games, step = advanced(id)
    rows, before = np.repeat(np.arange(16), 4), games.state()
    copies, samples = games.copy(rows, 0), games.sample(rows, 0)
    assert np.array_equal(copies.state(), before[rows])
    for branch in (copies, samples):
        assert all(np.allclose(new, old[rows]) for new, old in zip(branch.current()[:3], step[:3], strict=True))
    if "WhichCoin" in id or "Fog" in id:
        assert not np.array_equal(samples.state(), before[rows])
    first, again, other = (play_out(games.sample(rows, seed))[1] for seed in (0, 0, 99))
    assert np.array_equal(first, again)
    assert "Tactical" in id or not np.array_equal(first, other)
    assert np.array_equal(games.state(), before)


def test_named_opponents_are_drawn_by_weight_from_the_next_deal():
    games, step = advanced("WhichCoin-v0", 600, 2)
    games.set_opponents({"self": None, "bot": "greedy", "off": "random"}, weights={"self": 1, "bot": 3, "off": 0})
    assert set(games.opponent_names()) == {None}
    step = games.reset(seed=0)
    for _ in range(30):
        names = games.opponent_names()
        assert not step.seat[names == "bot"].any()
        assert step.seat[names == "self"].any()
        step = games.step(step.action_mask.shape[1] - 1 - step.action_mask[:, ::-1].argmax(axis=1))
    games.reset(seed=0)
    assert set(games.opponent_names()) == {"self", "bot"}
    assert np.mean(games.opponent_names() == "bot") == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize("opponent", [None, "greedy", "champion"])
def test_threads_play_the_same_games(opponent):
    one, three = (advanced("TacticalGame-v0", 800, 25, opponent=opponent, threads=threads)[1] for threads in (1, 3))
    assert all(map(np.array_equal, one, three))


def test_each_game_can_have_its_own_script():
    games = coin_envs.make_batch("WhichCoin-v0", 3)
    step = games.reset(options=[{"first": 1, "dice": [0]}, {"first": 0, "dice": [4]}, None])
    assert step.seat[:2].tolist() == [1, 0]
    rolls = coin_envs.describe("WhichCoin-v0").observation.split(step.observation)["roll"].argmax(axis=1)
    assert rolls[:2].tolist() == [0, 4]


class Counter(coin_envs.Policy):
    """Never lands. It remembers how often it has decided, and notes what each call was handed."""

    memory_size = 1

    def __init__(self):
        self.calls = []

    def decide(self, observations, action_masks, memory):
        self.calls.append(memory[:, 0].copy())
        return harmless(action_masks).astype(float), memory + 1


def harmless(masks):
    return masks & ~np.isin(np.arange(39), range(16, 22))


def test_an_opponent_that_is_set_again_plays_its_old_and_new_games_in_one_call():
    policy, games = Counter(), coin_envs.make_batch("WhichCoin-v0", 64, max_turns=9)
    games.set_opponents({"old": policy})
    step = games.reset(seed=0)
    games.set_opponents({"new": policy})
    while "new" not in games.opponent_names():
        step = games.step(harmless(step.action_mask).argmax(1))
    # Each game in which the learner moves the pawn, instead of picking up coins, then waits on the opponent.
    names, actions = games.opponent_names(), harmless(step.action_mask).argmax(1)
    waiting = ((actions < 16) | (actions > 36)) & (games.turns() < 8)
    policy.calls.clear()
    games.step(actions)
    assert set(names[waiting]) == {"old", "new"} and len(policy.calls[0]) == waiting.sum()


def test_a_copy_keeps_the_opponents_memory_and_a_sample_does_not():
    policy, games = Counter(), coin_envs.make_batch("WhichCoin-v0", 1)
    games.set_opponents({"counter": policy})
    step = games.reset(seed=0, options={"first": 1, "dice": [1] * 4})
    step = games.step(harmless(step.action_mask).argmax(1))
    for branch, remembered in ((games.copy([0], 0), 2), (games.sample([0], 0), 0)):
        policy.calls.clear()
        branch.step(harmless(step.action_mask).argmax(1))
        assert policy.calls[0].tolist() == [remembered]


def test_a_game_that_the_opponent_ends_first_gives_its_result_at_the_next_step():
    games = coin_envs.make_batch("WhichCoin-v0", 200, opponent="random", first=1, illegal="raise")
    step = games.reset(seed=0, options={"dice": [5]})
    over = games.finished()
    assert over.any() and step.action_mask[over].all() and not step.terminated.any()
    assert (games.turns()[over] == 1).all()
    step = games.step(np.where(over, -1, step.action_mask.argmax(1)))
    assert step.terminated[over].all() and (abs(step.rewards[over]) == 1).all()


def test_copies_that_share_a_seed_share_their_dice_and_none_rolls_the_originals():
    games = coin_envs.make_batch("WhichCoin-v0", 1)
    games.reset(seed=0, options={"dice": [1] * 50})
    copies, rolls = games.copy([0, 0, 0], [7, 7, 8]), []
    step = copies.current()
    for _ in range(12):
        step = copies.step(harmless(step.action_mask).argmax(1))
        rolls.append(coin_envs.describe("WhichCoin-v0").observation.split(step.observation)["roll"].argmax(1))
    first, second, third = np.transpose(rolls).tolist()
    assert first == second != third and len(set(first)) > 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda games: games.step([0]), "must be 16 whole numbers"),
        (lambda games: games.step([99] * 16), "not from 0 to 38"),
        (lambda games: games.copy([16]), "rows must be"),
        (lambda games: games.sample([-1]), "rows must be"),
        (lambda games: games.sample([]), "number of rows"),
        (lambda games: games.copy([0, 1], [3]), "a list of 2"),
        (lambda games: games.observe(2), "seat must be"),
        (lambda games: games.observe(0, "state"), "observation must be"),
        (lambda games: games.reset(options=[{}]), "a list of 16"),
        (lambda games: games.set_opponents({}), "at least one"),
        (lambda games: games.set_opponents({"a": None}, {"b": 1}), "weights must be"),
        (lambda games: games.set_opponents({"a": None}, {"a": 0}), "weight above 0"),
        (lambda games: games.set_opponents({"a": None}, {"a": float("nan")}), "the weight of 'a'"),
        (lambda games: coin_envs.make_batch("WhichCoin-v0", 2, events=True), "takes no events"),
        (lambda games: coin_envs.make_batch("WhichCoin-v0", 2, threads=0), "threads must be"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, message):
    games, _ = advanced("WhichCoin-v0", steps=2)
    before = games.state()
    with pytest.raises(ValueError, match=message):
        call(games)
    assert np.array_equal(games.state(), before)


class CountsInPlace:
    def __init__(self):
        self.seen = []

    def predict(self, observation, state=None, episode_start=None, action_masks=None):
        state = [0] if episode_start[0] else state
        self.seen.append(state[0])
        state[0] += 1
        return harmless(action_masks[None])[0].argmax(), state


def test_each_copy_has_its_own_state_of_an_opponent_with_predict_and_a_sample_has_none():
    opponent = CountsInPlace()
    games = coin_envs.make_batch("WhichCoin-v0", 2, opponent=opponent)
    step = games.reset(seed=0, options=[{"first": 0, "dice": [1] * 4}, {"first": 1, "dice": [1] * 4}])
    actions = harmless(step.action_mask).argmax(1)
    for branch, row, remembered in ((games.copy, 1, 1), (games.copy, 1, 1), (games.copy, 0, 0), (games.sample, 1, 0)):
        opponent.seen.clear()
        branch([row], 0).step(actions[[row]])
        assert opponent.seen[0] == remembered
    opponent.seen.clear()
    games.step(actions)
    assert opponent.seen == [0, 1]
