"""A user's `Policy`: called in batches, masked and drawn by the engine, with a memory for each game and seat."""

import gymnasium as gym
import numpy as np
import pytest

import coin_envs

MINI = "WhichCoinMini-v0"
every_id = pytest.mark.parametrize("id", coin_envs.IDS)


class Uniform(coin_envs.Policy):
    """Weighs the illegal actions too, and not to a sum of 1."""

    def __init__(self):
        self.batches = []

    def decide(self, observations, action_masks, memory):
        self.batches.append(len(observations))
        return np.full(action_masks.shape, 3.0), memory


class Counting(coin_envs.Policy):
    """Takes its first legal action at its first decision of a game, its last at the second, and so on in turn."""

    memory_size = 1

    def decide(self, observations, action_masks, memory):
        first, last = action_masks.argmax(1), action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(1)
        return np.eye(action_masks.shape[1])[np.where(memory[:, 0] % 2, last, first)], memory + 1


class CountingByPredict:
    def predict(self, observation, state, action_masks):
        legal = np.flatnonzero(action_masks)
        return legal[-1] if (state or 0) % 2 else legal[0], (state or 0) + 1


class Answering(coin_envs.Policy):
    def __init__(self, answer):
        self.answer = answer

    def decide(self, observations, action_masks, memory):
        return self.answer(action_masks, memory)


class Wrapping(coin_envs.Policy):
    def __init__(self, agent):
        self.agent, self.observation, self.memory_size = agent, agent.observation, agent.memory_size

    def decide(self, observations, action_masks, memory):
        return self.agent.decide(observations, action_masks, memory)


@every_id
def test_it_is_masked_batched_and_drawn_with_the_games_seed(id):
    policy = Uniform()
    result = coin_envs.evaluate(id, policy, "greedy", games=100, seed=4)
    assert result.illegal_actions == [0, 0]
    assert max(policy.batches) >= 20
    assert result.outcomes == coin_envs.evaluate(id, "random", "greedy", games=100, seed=4).outcomes


@every_id
def test_its_memory_is_kept_for_each_game_and_seat_and_is_zero_at_the_deal(id):
    def masks_against(opponent):
        envs = gym.make_vec(id, 4, opponent=opponent, max_turns=6)
        _, info = envs.reset(seed=0)
        return [(info := envs.step(info["action_mask"].argmax(1))[-1])["action_mask"] for _ in range(80)]

    np.testing.assert_array_equal(masks_against(Counting()), masks_against(CountingByPredict()))
    ours, theirs = (coin_envs.evaluate(id, kind(), kind(), games=20) for kind in (Counting, CountingByPredict))
    assert (ours.outcomes, ours.mean_turns) == (theirs.outcomes, theirs.mean_turns)


@every_id
@pytest.mark.parametrize("name", ["random", "champion", "grandmaster"])
def test_a_loaded_agents_decide_plays_as_the_agent_does(id, name):
    direct, wrapped = (
        coin_envs.evaluate(id, spec, "greedy", games=30) for spec in (name, Wrapping(coin_envs.load_agent(name, id)))
    )
    assert (direct.outcomes, direct.mean_turns) == (wrapped.outcomes, wrapped.mean_turns)


def test_predict_follows_sb3s_state_and_episode_start():
    agent = coin_envs.load_agent(Counting(), MINI)
    step = coin_envs.make_batch(MINI, 3).reset(seed=0)
    masks = np.ones_like(step.action_mask)
    actions, state = agent.predict(step.observation, None, np.ones(3, bool), action_masks=masks)
    assert actions.tolist() == [0, 0, 0]
    actions, _ = agent.predict(step.observation, state, np.array([False, True, False]), action_masks=masks)
    assert actions.tolist() == [10, 0, 10]
    with pytest.raises(ValueError, match="must be what was last returned"):
        agent.predict(step.observation[:2], state)


def test_a_networks_memory_is_never_guessed():
    agent = coin_envs.load_agent("bayes", "WhichCoin-v0")
    step = coin_envs.make_batch("WhichCoin-v0", 2, observation=agent.observation).reset(seed=0)
    for ask in (agent.decide, agent.value):
        with pytest.raises(ValueError, match="has a memory, so pass zeros"):
            ask(step.observation, step.action_mask, None)
    with pytest.raises(ValueError, match="has a memory, so predict needs"):
        agent.predict(step.observation, None, [True, False], action_masks=step.action_mask)


def test_a_memory_is_never_guessed():
    agent = coin_envs.load_agent(Counting(), MINI)
    observation = coin_envs.make_batch(MINI, 1).reset(seed=0).observation[0]
    with pytest.raises(ValueError, match="has a memory, so predict needs episode_start="):
        agent.predict(observation)
    with pytest.raises(ValueError, match=r"pass memory=: zeros of shape \(n, 1\)"):
        agent.probabilities(observation)
    state = agent.predict(observation, episode_start=True)[1]
    assert [agent.probabilities(observation, memory=each).argmax() for each in (np.zeros((1, 1)), state)] == [0, 10]


def test_predict_keeps_the_state_for_a_caller_that_drops_it():
    """As sb3-contrib's maskable `evaluate_policy` does."""
    agent, observations = (
        coin_envs.load_agent(Counting(), MINI),
        coin_envs.make_batch(MINI, 2).reset(seed=0).observation,
    )
    starts = [[True, True], [False, False], [False, True], [False, False]]
    assert [agent.predict(observations, None, each)[0].tolist() for each in starts] == [
        [0, 0],
        [10, 10],
        [0, 0],
        [10, 10],
    ]


def test_a_pool_takes_a_copy():
    policy = Answering(lambda masks, memory: (masks * 1.0, memory))
    pool = coin_envs.OpponentPool([policy])
    policy.answer = None
    assert gym.make_vec(MINI, 8, opponent=pool, first=1).reset(seed=0)[0].shape[0] == 8


def test_it_gets_the_observation_that_it_names():
    policy, seen = Uniform(), []
    policy.observation, decide = "present", policy.decide
    policy.decide = lambda *inputs: seen.append(inputs[0].shape[1:]) or decide(*inputs)
    coin_envs.evaluate(MINI, policy, "random", games=2, observation="history")
    assert set(seen) == {coin_envs.describe(MINI, observation="present").observation.shape}
    policy.observation = "planes"
    with pytest.raises(ValueError, match=r"Uniform.*'planes'.*belief"):
        coin_envs.load_agent(policy, MINI)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda masks, memory: masks * 1.0, r"must return \(probabilities, memory\)"),
        (lambda masks, memory: (masks[:, 1:], memory), "shape"),
        (lambda masks, memory: (masks, np.zeros((len(masks), 2))), "memory of shape"),
        (lambda masks, memory: (~masks, memory), "no probability to any legal action"),
        (lambda masks, memory: (masks * np.nan, memory), "NaN"),
        (lambda masks, memory: (masks * -1.0, memory), "negative"),
        (lambda masks, memory: ("many", memory), "arrays of numbers"),
        (lambda masks, memory: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_bad_answer_names_the_agent_and_the_cause(answer, cause):
    with pytest.raises(coin_envs.AgentError, match=f"Answering.*{cause}"):
        coin_envs.evaluate(MINI, Answering(answer), "random", games=20)
