import importlib
import pickle
import sys
from collections import Counter

import card_games
import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability, ismcts, mcts
from solver_networks import opinionated

import coin_envs
from coin_envs.openspiel import AgentBot, AgentPolicy

MINI = "WhichCoinMini-v0"
FOG = "TacticalGameFog-v0"
END_TURN = 200
SET_UP = [0, 1, 2, 3, 4, 5] * 2


def played(id, steps, **parameters):
    state = pyspiel.load_game(id, parameters).new_initial_state()
    for step in steps:
        state.apply_action(step)
    return state


def random_states(game, seed):
    rng, state = np.random.default_rng(seed), game.new_initial_state()
    while not state.is_terminal():
        yield state
        state = state.child(rng.choice(state.legal_actions()))
    yield state


def move(coin, rank, file):
    offset = 5 * (rank + 2) + file + 2
    return 8 + 24 * coin + offset - (offset > 12)


def knowledge(state, seat):
    return state.information_state_string(seat), state.observation_string(seat), state.observation_tensor(seat)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_openspiels_own_checks_pass(id):
    game = pyspiel.load_game(id, {} if id == MINI else {"max_turns": 6})
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_information_states_only_grow_and_survive_pickling(id):
    game, known = pyspiel.load_game(id), ["", ""]
    for state in random_states(game, 0):
        now = [state.information_state_string(seat) for seat in (0, 1)]
        assert all(map(str.startswith, now, known))
        known = now
    twin = pickle.loads(pickle.dumps(state))
    assert [knowledge(twin, seat) for seat in (0, 1)] == [knowledge(state, seat) for seat in (0, 1)]
    assert (twin.history(), twin.returns()) == (state.history(), state.returns())


def test_parameters_reach_the_rules_and_survive_the_game_string():
    game = pyspiel.load_game("TacticalGame-v0(ranges=1 1 2,setup=random,observation=planes)")
    assert game.new_initial_state().is_chance_node()
    assert game.observation_tensor_shape()[1:] == [8, 8]
    assert pyspiel.load_game(str(game)).rules.options["ranges"] == [1, 1, 2]
    game = pyspiel.load_game(MINI, {"layout": "0 1;2 2;3 0"})
    assert pickle.loads(pickle.dumps(game)).rules.options["layout"] == [[0, 1], [2, 2], [3, 0]]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({"max_turns": 0}, "max_turns must"), ({"ranges": "a b"}, "ranges must"), ({"observation": "x"}, "coins, planes")],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        pyspiel.load_game(FOG, parameters)


def test_an_illegal_action_changes_nothing():
    state = played(FOG, [0])
    with pytest.raises(ValueError, match="not a legal action"):
        state.apply_action(0)
    assert (state.history(), str(state)) == ([0], "0")


@pytest.mark.parametrize(
    ("id", "one", "other"),
    [
        pytest.param("WhichCoin-v0", [0, 5, 0, 0, 22, 37], [0, 5, 0, 0, 22, 38], id="a swap"),
        pytest.param("WhichCoin-v0", [0, 5, 0, 0, 22], [0, 700, 0, 0, 22], id="the coins picked up"),
        pytest.param(MINI, [0, 0, 1, 2], [1, 0, 1, 2], id="a look"),
        pytest.param("TacticalGame-v0", [], [3, 4], id="how far the set-up has got"),
        pytest.param("TacticalGame6x6-v0", [*SET_UP[:6], 2], [5, 4, 3, 2, 1, 0, 2], id="the set-up"),
        pytest.param(FOG, [*SET_UP, 0], [7, 6, 5, 4, 3, 2, *SET_UP[:6], 0], id="the set-up in fog"),
        pytest.param(FOG, [*SET_UP, 0], [*SET_UP, 0, move(0, 1, 0)], id="a move in fog"),
        pytest.param(FOG, [*SET_UP, 0, END_TURN], [*SET_UP, 0, move(0, 2, 0), END_TURN], id="a turn in fog"),
    ],
)
def test_what_only_seat_0_saw_reaches_only_seat_0(id, one, other):
    one, other = played(id, one), played(id, other)
    assert knowledge(one, 1) == knowledge(other, 1)
    assert one.information_state_string(0) != other.information_state_string(0)


@pytest.mark.parametrize("id", ["TacticalGame-v0", FOG])
def test_a_miss_is_remembered_though_it_leaves_no_mark(id):
    dimes_close_in = [*SET_UP, 1, move(4, 2, 0), END_TURN, move(4, 2, 0), END_TURN, END_TURN]
    attack_dime_with_dime = 152 + 6 * 4 + 4
    quiet, missed = played(id, dimes_close_in), played(id, [*dimes_close_in, attack_dime_with_dime, 0])
    assert quiet.observation_tensor(1) == missed.observation_tensor(1)
    assert quiet.information_state_string(1) != missed.information_state_string(1)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_resampling_keeps_what_the_player_knows(id):
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    for state in random_states(pyspiel.load_game(id, {"max_turns": 4}), 1):
        if (seat := state.current_player()) >= 0:
            drawn = state.resample_from_infostate(seat, sampler)
            assert (knowledge(drawn, seat), drawn.legal_actions()) == (knowledge(state, seat), state.legal_actions())
            assert knowledge(pickle.loads(pickle.dumps(drawn)), 1 - seat) == knowledge(drawn, 1 - seat)
            with pytest.raises(ValueError, match="only the player to act"):
                state.resample_from_infostate(1 - seat, sampler)


def test_resampling_draws_the_secrets_evenly_and_carries_none_over():
    def opponents_knowledge(deal, last_action):
        state, sampler = played(MINI, [deal, 0, 0, 6, last_action, 1]), pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
        return Counter(state.resample_from_infostate(1, sampler).information_state_string(0) for _ in range(600))

    drawn = opponents_knowledge(0, 9)
    assert drawn == opponents_knowledge(3, 10)
    assert len(drawn) == 6 * 2  # Deals, and swapped or not
    assert 25 < min(drawn.values()) <= max(drawn.values()) < 75


def test_openspiels_ismcts_takes_a_sure_win():
    game, rng = pyspiel.load_game(MINI), np.random.RandomState(0)
    searcher = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 30, random_state=rng)
    # Seat 0 has seen its coin in slot C, which nobody has picked since, and rolls an ace beside it.
    state = played(MINI, [3, 1, 1, 2, 0, 8, 9, 0, 6, 9, 1])
    assert state.child(searcher.step(state)).returns() == [1, -1]


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_bot_keeps_its_memory_for_one_game(id):
    class Counting:
        def predict(self, observation, state=None, action_masks=None):
            counts.append(state or 0)
            return action_masks.argmax(), counts[-1] + 1

    game = pyspiel.load_game(id, {"max_turns": 4})
    bots = [AgentBot(game, Counting()), AgentBot(game, "search:2", seed=0)]
    for seed in range(2):
        counts = []
        pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)
        assert counts == list(range(max(len(counts), 1)))


def test_policies_refuse_what_they_cannot_answer():
    game = pyspiel.load_game(MINI)
    with pytest.raises(ValueError, match="probabilities of 'search' are unknown"):
        AgentPolicy(game, "search")
    with pytest.raises(ValueError, match="one of our ids"):
        AgentPolicy(pyspiel.load_game("kuhn_poker"), "random")
    for state, cause in ((played(FOG, []), "another game's"), (played(MINI, []), "no player is to act")):
        with pytest.raises(ValueError, match=cause):
            AgentPolicy(game, "random").action_probabilities(state)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.delitem(sys.modules, "coin_envs.openspiel")
    with pytest.raises(ImportError, match=r"coin-envs\[openspiel\]"):
        importlib.import_module("coin_envs.openspiel")


def test_exploitability_agrees_with_openspiels_on_the_whole_mini_game():
    game, cached = pyspiel.load_game(MINI), pyspiel.load_game(f"cached_tree(game={MINI}())")
    states, unvisited = {}, [game.new_initial_state()]
    while unvisited:
        state = unvisited.pop()
        if state.current_player() >= 0:
            states[state.information_state_string()] = state
        unvisited += map(state.child, state.legal_actions())
    for agent in ("random", "greedy", opinionated(MINI)):
        policy, ours = AgentPolicy(game, agent), coin_envs.exploitability(MINI, agent)
        table = {key: list(policy.action_probabilities(state).items()) for key, state in states.items()}
        assert len(states) == ours.information_states
        assert pyspiel.exploitability(cached, table) == pytest.approx(ours.exploitability, abs=1e-9)


def test_openspiels_python_solver_takes_a_deterministic_policy_with_rule_options():
    game, network = pyspiel.load_game(MINI, {"max_turns": 2}), opinionated(MINI, "history", max_turns=2)
    ours = coin_envs.exploitability(MINI, network, deterministic=True, max_turns=2).exploitability
    assert ours > 0
    assert exploitability.exploitability(game, AgentPolicy(game, network, deterministic=True)) == pytest.approx(ours)


def test_cfr_plus_nears_an_equilibrium():
    game = pyspiel.load_game(f"cached_tree(game={MINI}(max_turns=3))")
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(50):
        solver.evaluate_and_update_policy()
    assert 0 <= pyspiel.exploitability(game, solver.average_policy()) < 1e-3


class Summing(coin_envs.Policy):
    """Favours actions by a running sum of all that it has seen."""

    memory_size = 1

    def decide(self, observations, action_masks, memory):
        memory = memory + (observations > 0.5) @ np.arange(observations.shape[1])[:, None] + 1
        return 0.01 + (np.arange(action_masks.shape[1]) % 3 == memory % 3), memory


def test_a_policy_with_a_memory_has_the_probabilities_of_its_own_history():
    game, agent = pyspiel.load_game(MINI), Summing()
    policy, bot, changed = AgentPolicy(game, agent), AgentBot(game, agent, deterministic=True), 0
    for seed in range(10):
        memories = [np.zeros((1, 1))] * 2
        for state in random_states(game, seed):
            if (seat := state.current_player()) >= 0:
                seen, mask = np.array([state.observation_tensor(seat)]), np.array([state.legal_actions_mask()])
                weights, memories[seat] = agent.decide(seen, mask, memories[seat])
                expected = (weights * mask / (weights * mask).sum())[0]
                for asked in (state, state.resample_from_infostate(seat, lambda: 0.5)):
                    found = policy.action_probabilities(asked)
                    assert found == pytest.approx({action: expected[action] for action in state.legal_actions()})
                bot.restart_at(state)
                assert bot.step(state) == expected.argmax()
                changed += (agent.decide(seen, mask, np.zeros((1, 1)))[0] != weights).any()
    assert changed > 10


def test_our_agents_take_the_cached_tree_game():
    plain = pyspiel.load_game(f"{MINI}(max_turns=2)")
    cached = pyspiel.load_game(f"cached_tree(game={MINI}(max_turns=2))")
    for agent in ("greedy", Summing()):
        expected = exploitability.exploitability(plain, AgentPolicy(plain, agent))
        assert exploitability.exploitability(cached, AgentPolicy(cached, agent)) == pytest.approx(expected)

    def history(game, seed):
        state = game.new_initial_state()
        pyspiel.evaluate_bots(state, [AgentBot(game, "search:2", seed=0), AgentBot(game, Summing(), seed=1)], seed)
        return state.history()

    assert [history(cached, seed) for seed in range(5)] == [history(plain, seed) for seed in range(5)]
    with pytest.raises(ValueError, match="one of our ids"):
        AgentBot(pyspiel.load_game("cached_tree(game=kuhn_poker())"), "random")


@pytest.mark.parametrize(
    ("id", "parameters"),
    [*((id, {}) for id in coin_envs.IDS), (FOG, {"setup": "random"}), ("Cards-v0", {"rolls": True})],
)
def test_no_chance_node_has_more_outcomes_than_openspiel_is_told(id, parameters):
    coin_envs.register_game("Cards-v0", card_games.Cards)
    game = pyspiel.load_game(id, parameters)
    counts = [len(state.chance_outcomes()) for state in random_states(game, 0) if state.is_chance_node()]
    assert max(counts) <= game.max_chance_outcomes()
    # Nothing is known of an outside game's later events, such as a draw from a deck, but the engine's own limit.
    assert id in coin_envs.IDS or game.max_chance_outcomes() == 32_767
