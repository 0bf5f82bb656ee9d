"""Text play: what a prompt holds, how a reply is read, and where a text agent can play."""

import contextlib
import copy
import dataclasses
import importlib
import itertools
import pickle
import re
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sample_games import first_legal, pick
from twins import TWINS

import coin_envs
from coin_envs import TextAgent, text_env
from coin_envs.games import toolkit as kit
from coin_envs.records.game_record import GameRecord

ID, MINI, TACTICAL = "WhichCoin-v0", "WhichCoinMini-v0", "TacticalGame-v0"
EXAMPLES = Path(__file__).parents[2] / "examples"
EVERY_ID = (*coin_envs.IDS, "Race-v0")


@pytest.fixture(scope="module", autouse=True)
def race(own_registry):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        yield importlib.import_module("race").Race
    del sys.modules["race"]  # The next test file that imports it must register its id again.


def legal(prompt):
    return prompt.rpartition("\nLegal actions:\n")[2].splitlines()


def first_listed(prompts):
    return [f"Let me think. I choose **{legal(prompt)[0].upper()}**." for prompt in prompts]


def mumbles(prompts):
    return ["Hmm.", *[None] * (len(prompts) - 1)]


class Listener:
    """Keeps its prompts, in its copies too."""

    def __init__(self, reply=first_listed):
        self.reply, self.prompts = reply, []

    def __call__(self, prompts):
        self.prompts += prompts
        return self.reply(prompts)

    def __deepcopy__(self, memo):
        return self


# Prompts


@pytest.mark.parametrize("id", EVERY_ID)
def test_the_text_env_plays_the_games_of_the_plain_one_and_tells_every_event(id):
    env, twin, names = text_env(id), gym.make(id, events=True, render_mode="ansi"), coin_envs.describe(id)
    assert isinstance(env.observation_space, gym.spaces.Text) and isinstance(env.action_space, gym.spaces.Text)
    rng = np.random.default_rng(0)
    for seed in range(3):
        (prompt, _), (_, info), told = env.reset(seed=seed), twin.reset(seed=seed), []
        while True:
            told += [event["text"] for event in info["events"]]
            assert "\n".join(told) in prompt and twin.render().rstrip() in prompt
            space = env.observation_space
            assert set(prompt) <= space.character_set and len(prompt) <= space.max_length
            if "outcome" in info:
                break
            assert legal(prompt) == [names.action_words(action) for action in np.flatnonzero(info["action_mask"])]
            action = pick(info["action_mask"], rng)
            prompt, *results, _ = env.step(f"{names.action_words(action).title()}.")
            _, *expected, info = twin.step(action)
            assert results == expected
        assert "Legal actions" not in prompt


@pytest.mark.parametrize("id", [MINI, "TacticalGameFog-v0", "Race-v0"])
def test_gymnasiums_checker_accepts_the_env(id):
    check_env(text_env(id), skip_render_check=True)


def prompts_of(id, story, seat):
    """The prompts of the story's viewer, as the learner in seat 0 or as the opponent in seat 1."""
    names, (own, other) = coin_envs.describe(id), map(iter, story.actions)
    if seat == 0:
        env = text_env(id, opponent=lambda observation, mask: next(other), illegal="raise")
        start = env.reset(seed=0, options=story.script(id, 0))[0]
        return [start, *(env.step(names.action_words(action))[0] for action in own)]
    listener = Listener(lambda prompts: [names.action_words(next(own))])
    env = gym.make(id, opponent=TextAgent(listener), illegal="raise")
    with pytest.raises(coin_envs.AgentError, match="StopIteration"):  # The story ends at the viewer's decision.
        env.reset(seed=0, options=story.script(id, 1))
        for action in other:
            env.step(action)
    return listener.prompts


@pytest.mark.parametrize("secret", TWINS)
def test_a_prompt_holds_no_secret(secret):
    id, story, twin = TWINS[secret]
    for seat in (0, 1):
        prompts = prompts_of(id, story, seat)
        assert prompts == prompts_of(id, twin, seat) and len(set(prompts)) == len(story.actions[0]) + 1


def test_a_prompt_keeps_what_the_present_position_has_lost():
    """The same coin is seen in both games. Then the opponent picks it up in both, and the seat sees another there."""

    def prompt(coins):
        other = iter([22, 38, 2])  # It picks A and B, swaps them, and moves away.
        env = text_env(ID, opponent=lambda observation, mask: next(other))
        env.reset(options={"first": 0, "coins": coins, "targets": [0, 1], "dice": [3, 0, 2, 1, 1]})
        env.step("move to space 0")
        return env.step("move to space 0")[0]

    found = prompt([4, 5, 0, 1, 2, 3])
    assert re.search("look at A: the 4.*picks up A and B.*look at A: the 5", found, re.DOTALL)
    assert "the 4" not in prompt([3, 5, 0, 1, 2, 4])


def test_a_prompt_tells_the_line_up_that_the_seat_saw():
    id, story, _ = TWINS[f"set-up in {TACTICAL}"]
    env = text_env(id, opponent=first_legal)
    env.reset(options=story.script(id, 0))
    *_, prompt = (env.step(f"place on file {file}")[0] for file in "abcdef")
    assert "the opponent's penny 0 on h8, penny 1 on g8" in prompt


@kit.compiled
def redrawn(state, rules, seat, stream, drawn):
    kit.no_secrets(state, rules, seat, stream, drawn)


def test_an_outside_game_with_secrets_keeps_each_observation_of_the_seat(race):
    """No default event tells of a private chance outcome, so only the observations can."""
    functions = dataclasses.replace(race.functions, resample=redrawn)
    coin_envs.register_game("SecretRace-v0", type("SecretRace", (race,), {"functions": functions}))
    env = text_env("SecretRace-v0", opponent=first_legal, max_turns=50)
    env.reset(options={"first": 0})
    env.step("walk")
    assert re.findall(r"You see own: ([\d.]+); other: [\d.]+; turn: ([\d.]+)\.", env.step("walk")[0]) == [
        ("0", "0"),
        ("0.1667", "0.04"),
        ("0.3333", "0.08"),
    ]


@pytest.mark.parametrize(
    ("id", "options", "present", "absent"),
    [
        (ID, {"max_turns": 7}, "After 7 turns", "200"),
        (MINI, {}, "values null, ace and 2, .* the faces null and ace", "5"),
        (MINI, {"layout": [(3, 0), (0, 1), (2, 2)]}, "0 beside B, .*1 beside C .*2 beside A", "0 beside A"),
        (TACTICAL, {"ranges": (1, 1, 2)}, "penny 1, nickel 1 and dime 2", "You see only"),
        (TACTICAL, {"centre": "any", "setup": "random"}, "start at random", "no enemy"),
        ("TacticalGame6x6-v0", {}, "6 by 6 squares", "row 8"),
        ("TacticalGameFog-v0", {}, "You see only enemy coins within 3", "faded"),
        ("Race-v0", {"max_turns": 9}, "reach square 12.*After 9 turns.*own: The seat's square", "100"),
    ],
)
def test_the_rules_follow_the_options_and_speak_of_no_screen(id, options, present, absent):
    rules = text_env(id, **options).reset(seed=0)[0].partition("So far:")[0]
    assert re.search(present, rules, re.DOTALL) and absent not in rules
    assert not re.search(r"button|\bring\b|arrow|drawn", rules)


class GreedyFromText:
    """Plays as Which Coin's `greedy` does, from a prompt alone: it weighs every order of the coins by the history."""

    VALUES = ("null", "ace", "2", "3", "4", "5")
    ORDERS = np.array(list(itertools.permutations(range(6))))
    CODES = ORDERS @ 6 ** np.arange(6)[::-1]

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, prompts):
        return [f"My odds are clear. {self.rng.choice(self.best(prompt)).capitalize()}!" for prompt in prompts]

    def swapped(self, weights, coins):
        columns, (a, b) = np.arange(6), map("ABCDEF".index, coins)
        columns[[a, b]] = b, a
        return weights[self.CODES.searchsorted(self.ORDERS[:, columns] @ 6 ** np.arange(6)[::-1])]

    def odds(self, prompt):
        weights = np.ones(len(self.ORDERS))
        for line in prompt.partition("So far:")[2].partition("Now:")[0].splitlines():
            coins = re.findall(r"\b[A-F]\b", line)
            for coin, value in zip(coins, re.findall(r"the (\w+)", line.partition(":")[2]), strict=False):
                weights *= self.ORDERS[:, "ABCDEF".index(coin)] == self.VALUES.index(value)
            if line.startswith("You swap"):
                weights = self.swapped(weights, coins)
            elif line.endswith("swapped or not."):
                weights += self.swapped(weights, coins)
        target = self.VALUES.index(re.search(r"Your target is the (\w+)", prompt)[1])
        return dict(zip("ABCDEF", weights @ (target == self.ORDERS) / weights.sum(), strict=True))

    def best(self, prompt):
        odds, beside, scores = self.odds(prompt), dict(re.findall(r"space (\d+) beside (\w)", prompt)), {}
        for action in legal(prompt):
            verb, last = action.split()[0], action.split()[-1]
            scores[action] = 0
            if verb == "move" and last in beside and 1e-6 < odds[beside[last]] < 1 - 1e-6:
                scores[action] = 2 - abs(odds[beside[last]] - 0.5)
            elif verb == "land":
                scores[action] = 4 if odds[last] > 0.6 + 1e-6 else -1
            elif verb == "pick":
                scores[action] = odds[action.split()[1]] + odds[last]
        return [action for action, score in scores.items() if score > max(scores.values()) - 1e-6]


def test_greedy_can_be_rebuilt_from_the_prompt_alone():
    rebuilt, names = GreedyFromText(), coin_envs.describe(ID)
    env, greedy = text_env(ID), coin_envs.load_agent("greedy", ID)
    for seed in range(30):
        prompt, info = env.reset(seed=seed)
        while "outcome" not in info:
            games = env.stepper.games
            expected = np.flatnonzero(greedy.action_probabilities(games, games.rows, 0)[0])
            assert rebuilt.best(prompt) == [names.action_words(action) for action in expected]
            prompt, *_, info = env.step(rebuilt([prompt])[0])
    result = coin_envs.evaluate(ID, TextAgent(rebuilt), "greedy", 400)
    assert result.illegal_actions == [0, 0] and result.low < 0.5 < result.high and abs(result.score - 0.5) < 0.05


# Replies


def played(env, reply):
    """The event of the action that a reply counts as, or None if it counts as illegal."""
    *_, info = copy.deepcopy(env).step(reply)
    return None if info.get("illegal_action") else info["events"][0]["text"]


# With a roll of 4, the spaces 1 and 2 and the coins A and D are in reach, and space 0 is not.
ANSWERS = [
    "MOVE TO SPACE 1.",
    "**Move to space _1_**\n\n```",
    "\uff4d\uff4f\uff56\uff45\u00a0to space \uff11",
    "Land on A? No. I'll move to space 1!",
    "So, my final answer is to move to space 1",
    "Options: land on A or not. **Answer:** `move to space 1`",
    "Answer:\n- move to space 1",
    '{"action": "move_to_space_1", "reason": "too risky to land on A"}',
    "\\boxed{move  to\nspace #1} rather than land on A",
    "\\boxed{land on A}, or better $\\boxed{\\text{move to space } 1}$. Land on D",
    '<answer>{"action": "move to space 1"}</answer> Land on A.',
    "<ANSWER>\nmove to space 1",
    "<think>\\boxed{land on A}</think>move to space 1",
    "\\boxed{land on A} was the template's thought</think>move to space 1",
    "Move to space 1 <think>Or land on A.</think>",
]
NO_ANSWERS = [
    None,
    "",
    "1",
    "move to space 12",
    "remove to space 1",
    "I could move to space. 1",
    "Don't land on A.",
    "No, not land on A",
    "Will I land on A?",
    "Maybe land on A",
    "I might land on a coin",
    "Move to space 1 or land on A",
    "Land on A. That should win.",
    "Land on A.\nFinal answer: move to space 0",
    "Land on A.\nFinal answer:",
    "<think>Too risky. Land on A",
    "\\boxed{move to space 0}. Land on A",
    "\\boxed{land on A} No: \\boxed{move to",
    "<answer>Move to space 1. Land on A</answer>",
    '{"action": null, "rejected": "land on A"}',
]


@pytest.mark.parametrize("reply", ANSWERS + NO_ANSWERS)
def test_only_a_replys_answer_counts(reply):
    env = text_env(ID, events=True)
    env.reset(seed=0, options={"first": 0, "dice": [4]})
    event = played(env, reply)
    assert event.startswith("You move to space 1 ") if reply in ANSWERS else event is None


def test_a_lead_in_is_not_confused_with_a_name_or_a_denial():
    env = text_env(ID, events=True)
    env.reset(seed=0, options={"first": 0, "dice": [0]})
    assert played(env, "I pick A and B").startswith("You pick up A and B")
    env.step("pick a and b")
    assert played(env, "No swap.") is None and played(env, "I choose to swap.").startswith("You swap")


def test_async_envs_give_the_real_prompts_or_say_how_to_get_them():
    with pytest.raises(ValueError, match="shared_memory=False"):
        gym.vector.AsyncVectorEnv([lambda: text_env(MINI)])
    env = text_env(MINI)
    with contextlib.closing(gym.vector.AsyncVectorEnv([lambda: text_env(MINI)], shared_memory=False)) as envs:
        (prompt,), _ = envs.reset(seed=0)
        assert prompt == env.reset(seed=0)[0]
        assert envs.step([legal(prompt)[0]])[0] == (env.step(legal(prompt)[0])[0],)


def test_a_name_that_starts_a_longer_one_is_not_taken_for_it():
    env = text_env(TACTICAL, events=True)
    env.reset(seed=0, options={"first": 0})
    for file in "abcdef":
        env.step(f"place on file {file}")
    assert played(env, "move penny 0 forward 1") == "Your penny 0 moves from a1 to a2."
    assert played(env, "move penny 0 forward 1, right 1") == "Your penny 0 moves from a1 to b2."
    assert played(env, "Move penny 0 forward 1. Right 1") is None
    assert played(env, "move penny 0 forward 1 left 1") is None  # That square is off the board.


@pytest.mark.parametrize(
    "names",
    [("raise", "re-raise"), ("in", "all in"), ("+1", "-1"), ("5", "bet 1.5"), ("3", "play 3"), ("e4", "e2:e4")],
)
def test_an_outside_games_names_may_be_parts_of_each_other(race, names):
    coin_envs.register_game("Named-v0", type("Named", (race,), {"action_names": names}))
    env = text_env("Named-v0", events=True)
    env.reset(seed=0, options={"first": 0})
    for name, other in (names, names[::-1]):
        assert played(env, f"Not {other}. I play: **{name.upper()}**.") == f"You choose: {name}."
        assert played(env, name) == f"You choose: {name}."


def test_names_that_no_reply_can_tell_apart_are_refused(race):
    coin_envs.register_game("Named-v0", type("Named", (race,), {"action_names": ("b4", "B4")}))
    with pytest.raises(ValueError, match="can't tell the actions 'b4' and 'B4'"):
        coin_envs.load_agent(TextAgent(mumbles), "Named-v0")


@pytest.mark.parametrize("id", [ID, "Race-v0"])  # In Race, every number of the action space is legal.
def test_a_reply_that_names_nothing_is_an_illegal_action(id):
    forfeits, replaces, raises = (text_env(id, illegal=mode) for mode in ("forfeit", "random", "raise"))
    for env in (forfeits, replaces, raises):
        start = env.reset(seed=0, options={"first": 0, "dice": [1, 1]})[0]
    prompt, reward, terminated, _, info = forfeits.step("I pass ☺")
    assert (reward, terminated, info["reason"]) == (-1, True, "illegal_action") and "You forfeit" in prompt
    assert replaces.step("")[4]["illegal_action"] and replaces.stepper.games.status["turn"][0] == 2
    with pytest.raises(ValueError, match="'I pass' doesn't end with exactly one"):
        raises.step("I pass")
    with pytest.raises(ValueError, match="must be a string"):
        raises.step(0)
    assert "illegal_action" not in raises.step(legal(start)[0])[4]


# Where a text agent plays


@pytest.mark.parametrize("id", EVERY_ID)
def test_a_text_agent_plays_a_match_as_the_same_function_does(id, tmp_path):
    result = coin_envs.evaluate(id, TextAgent(first_listed), "random", 6, max_turns=6, record=tmp_path)
    expected = coin_envs.evaluate(id, first_legal, "random", 6, max_turns=6, record=tmp_path)
    found, wanted = ([GameRecord.load(path) for path in each.records] for each in (result, expected))
    assert [record.steps for record in found] == [record.steps for record in wanted]
    assert found[0].names == ("first_listed", "random") and result.illegal_actions == [0, 0]


def test_all_the_games_that_wait_come_in_one_call():
    sizes = []

    def reply(prompts):
        sizes.append(len(prompts))
        return first_listed(prompts)

    coin_envs.make_batch(ID, 20, opponent=TextAgent(reply), first=1).reset(seed=0)
    assert sizes[0] == 20 and len(sizes) <= 2  # A null takes two decisions.


def test_results_count_the_replies_that_named_no_legal_action(tmp_path):
    listener = Listener(mumbles)
    result = coin_envs.evaluate(MINI, "greedy", TextAgent(listener), 20, illegal="random")
    assert result.illegal_actions == [0, len(listener.prompts)] and len(listener.prompts) > 20
    with pytest.warns(UserWarning, match="'mumbles' forfeited"):
        result = coin_envs.evaluate(ID, TextAgent(mumbles), "greedy", 4, record=tmp_path)
    assert result.illegal_actions == [4, 0] and GameRecord.load(result.records[0]).forfeited
    agents = {"poor": TextAgent(mumbles), "good": TextAgent(first_listed)}
    with pytest.warns(UserWarning, match="'poor' forfeited"):
        (match,) = coin_envs.tournament(ID, agents, 4).matches
    assert (match["illegal_a"], match["illegal_b"]) == (4, 0)


def test_an_opponent_that_names_nothing_raises_unless_the_advice_is_followed():
    with pytest.raises(coin_envs.AgentError, match=r"'mumbles' named no legal action.*'Hmm.'.*illegal='random'"):
        gym.make(ID, opponent=TextAgent(mumbles), first=1).reset(seed=0)
    assert "The opponent rolls" in text_env(ID, opponent=TextAgent(mumbles), first=1, illegal="random").reset(seed=0)[0]


@pytest.mark.parametrize("reply", [lambda prompts: "swap", lambda prompts: [], lambda prompts: [3] * len(prompts)])
def test_an_answer_of_the_wrong_form_names_the_agent(reply):
    with pytest.raises(coin_envs.AgentError, match="'<lambda>' must return a list with one string for each prompt"):
        coin_envs.evaluate(ID, TextAgent(reply), "greedy", 8)
    with pytest.raises(ValueError, match="reply must be a function"):
        TextAgent("a model's name")


def test_a_pool_with_a_text_agent_is_a_spec_and_can_be_pickled():
    pool = pickle.loads(pickle.dumps(coin_envs.OpponentPool([TextAgent(first_listed), "greedy"])))
    expected = coin_envs.evaluate(ID, coin_envs.OpponentPool([first_legal, "greedy"]), "random", 20)
    with warnings.catch_warnings(action="error"):
        assert coin_envs.evaluate(ID, pool, "random", 20).outcomes == expected.outcomes


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("how", ["pool", "set_opponent"])
@pytest.mark.parametrize("id", [ID, "TacticalGame6x6-v0"])
def test_an_opponent_that_joins_a_running_batch_gets_whole_histories(id, how):
    listener, pool, rng = Listener(), coin_envs.OpponentPool(["random"], max_size=1), np.random.default_rng(0)
    envs = gym.make_vec(id, 8, opponent=pool if how == "pool" else "random", render_mode="ansi", max_turns=4)
    info = envs.reset(seed=0)[1]
    for step in range(50):
        if step == 15:
            (pool.add if how == "pool" else envs.set_opponent)(TextAgent(listener))
        info = envs.step(np.array([pick(mask, rng) for mask in info["action_mask"]]))[4]
        if step in (15, 49):
            assert len(envs.render()) == 8
    starts = {prompt.partition("So far:\n")[2][:11] for prompt in listener.prompts}
    assert starts == ({"Your target"} if id == ID else {"Nothing has", "You place p"})


def test_in_a_copied_game_the_prompt_says_that_its_history_is_unknown():
    listener = Listener()
    games = coin_envs.make_batch(ID, 1, autoreset=False, opponent=TextAgent(listener), first=0)
    step = games.reset(seed=0, options={"dice": [1]})
    with pytest.warns(UserWarning, match="only the present position"):
        games.copy([0], 0).step(step.action_mask.argmax(axis=1))
    assert "earlier steps of this game are not known" in listener.prompts[0] and "Coins: " in listener.prompts[0]


def test_our_wrappers_take_the_text_env(tmp_path):
    pool = coin_envs.OpponentPool([TextAgent(first_listed)])
    env = coin_envs.RecordGames(coin_envs.SelfPlay(text_env(MINI), pool), tmp_path)
    prompt, info = env.reset(seed=0)
    while "outcome" not in info:
        prompt, *_, info = env.step(legal(prompt)[0])
    assert [GameRecord.load(path).names for path in tmp_path.iterdir()] == [("learner", "first_listed")]
    with pytest.raises(ValueError, match="no mask_in_observation"):
        text_env(MINI, mask_in_observation=True)
