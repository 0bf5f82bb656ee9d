import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from commands import run_command
from evaluation_agents import lowest, never_legal, seeds_folder, stored_result, untrained

import coin_envs
from coin_envs import evaluate
from coin_envs.records.game_record import GameRecord
from coin_envs.utils.display import summary_html

pytestmark = pytest.mark.filterwarnings("ignore:.*forfeited")

ID = "WhichCoin-v0"


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_result_adds_up(id):
    result = evaluate(id, "greedy", "random", games=400)
    assert [result.outcomes.count(value) for value in (1, -1, 0)] == [result.wins, result.losses, result.unfinished]
    assert len(result.outcomes) == result.games == 400
    assert result.score == result.to_dict()["score"] == (result.wins + result.unfinished / 2) / 400
    assert 0.5 < result.low <= result.score <= result.high <= 1
    assert (result.score_first + result.score_second) / 2 == pytest.approx(result.score)
    assert (result.score_first + 1 - result.score_second) / 2 == pytest.approx(result.first_mover_score)
    assert sum(ending["wins"] for ending in result.endings.values()) == result.wins
    assert result.endings["max_turns"]["unfinished"] == result.unfinished
    assert result.version == coin_envs.__version__


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_the_games_of_a_pair_share_their_deal_and_dice(id):
    network = untrained(id, 0)
    result = evaluate(id, network, network, games=40, deterministic=True)
    assert result.outcomes[::2] == [-outcome for outcome in result.outcomes[1::2]]
    assert [agent["sampled"] for agent in result.agents] == [False, False]
    assert not network.deterministic


def test_a_seed_fixes_the_games_however_they_are_split():
    calls = []
    whole = evaluate(ID, "greedy", "greedy", games=2200, seed=1)
    assert evaluate(ID, "greedy", "greedy", games=2200, seed=1, progress=lambda *call: calls.append(call)) == whole
    assert len(calls) > 10 and calls[-1] == (2200, 2200)
    assert evaluate(ID, "greedy", "greedy", games=100, seed=1).outcomes == whole.outcomes[:100]
    assert evaluate(ID, "greedy", "greedy", games=100, seed=2).outcomes != whole.outcomes[:100]
    fresh = evaluate(ID, "greedy", "greedy", games=100, seed=None)
    assert evaluate(ID, "greedy", "greedy", games=100, seed=fresh.seed) == fresh


def test_odd_games_are_rounded_up():
    assert [evaluate(ID, "random", "random", games).games for games in (1, 2, 7)] == [2, 2, 8]


def test_an_unfinished_game_is_half_a_point():
    result = evaluate(ID, lowest, lowest, games=10, max_turns=3)
    assert (result.unfinished, result.score, result.mean_turns) == (10, 0.5, 3)
    assert result.low < 0.5 < result.high


def test_going_first_and_second_are_told_apart():
    result = evaluate(ID, never_legal, never_legal, games=20)
    assert (result.score_first, result.score_second, result.first_mover_score) == (0, 1, 0)


def test_the_first_movers_score_has_an_interval_and_is_said_to_be_these_agents():
    result = evaluate(ID, never_legal, never_legal, games=20)
    assert result.first_mover_low == 0 < result.first_mover_high < 0.3
    assert result.low < 0.5 < result.high
    assert "As these two agents play" in result._repr_html_()
    assert f"starts it scores 0.000 (95% interval 0.000 to {result.first_mover_high:.3f})" in result._repr_html_()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("command", ["evaluate", "tournament", "compare"])
@pytest.mark.parametrize(
    ("agent", "field", "value", "words"),
    [
        ("runs/seed-1", "finished", False, "has not finished training"),
        ("python:evaluation_agents:never_legal", "forfeits", "games", "games by illegal actions"),
        ("champion", "trained_with", {"max_turns": 200}, "max_turns=200"),
    ],
)
def test_a_result_carries_what_spoils_it(tmp_path, monkeypatch, capsys, command, agent, field, value, words):
    monkeypatch.chdir(tmp_path)
    options = {"max_turns": 9} if agent == "champion" else {}
    seeds_folder(Path("runs"), ID, [1], finished=False)
    specs = [agent, "cautious"]
    result = getattr(coin_envs, command)(ID, *([specs] if command == "tournament" else specs), games=2, **options)
    spoilt, sound = result.to_dict()["agents"][:2]
    assert spoilt[field] == (spoilt["games"] if value == "games" else value) != sound[field]
    assert summary_html(result.summary()).count(words) == 1
    settings = [f"--set={name}={number}" for name, number in options.items()]
    with warnings.catch_warnings(action="always"):
        assert run_command(command, ID, *specs, "--games=2", *settings) == 0
    out, err = capsys.readouterr()
    assert (out.count(words), err) == (1, "")


def test_illegal_actions_follow_the_option_and_are_counted():
    with pytest.warns(UserWarning, match="'never_legal' forfeited 20 of its 20 games.*illegal='random'") as caught:
        forfeits = evaluate(ID, lowest, never_legal, games=20)
    assert [warning.filename for warning in caught] == [__file__]
    assert forfeits.illegal_actions == [0, 20]
    assert forfeits.endings["illegal_action"]["wins"] == forfeits.wins == 20
    assert forfeits.low < 1
    with warnings.catch_warnings(action="error"):
        replaced = evaluate(ID, never_legal, lowest, games=20, illegal="random")
    assert replaced.illegal_actions[0] > 20 and replaced.illegal_actions[1] == 0
    assert not any(replaced.endings["illegal_action"].values())
    with pytest.raises(coin_envs.AgentError, match="never_legal"):
        evaluate(ID, "greedy", never_legal, illegal="raise")


def test_an_agent_that_raises_is_named():
    def broken(observation, mask):
        raise KeyError("oops")

    with pytest.raises(coin_envs.AgentError, match="'broken' raised KeyError"):
        evaluate(ID, "greedy", broken)


def test_each_agent_gets_its_own_observation_mode():
    shapes = set()

    def measuring(observation, mask):
        shapes.add(observation.shape)
        return lowest(observation, mask)

    result = evaluate(ID, measuring, untrained(ID, 0, "history"), games=4, observation="present")
    assert [agent["observation"] for agent in result.agents] == ["present", "history"]
    assert shapes == {coin_envs.aec_env(ID, observation="present").observation_space("player_0")["observation"].shape}
    loaded = coin_envs.load_agent(lowest, ID)
    assert evaluate(ID, loaded, "random", games=2, observation="present").agents[0]["observation"] == "belief"


def test_hashes_tell_agents_apart():
    first, second = evaluate(ID, untrained(ID, 0), untrained(ID, 1), games=2).agents
    again, function = evaluate(ID, untrained(ID, 0), lowest, games=2).agents
    assert again["hash"] == first["hash"] != second["hash"]
    assert (function["hash"], function["sampled"]) == (None, None)


def test_best_of_three_favours_the_stronger_agent_as_it_should():
    result = evaluate(ID, "greedy", "random", games=4000, best_of=3)
    assert (result.wins + result.losses + result.unfinished, len(result.outcomes)) == (4000, 12_000)
    chance = (np.mean(result.outcomes) + 1) / 2
    assert result.score == pytest.approx(chance**2 * (3 - 2 * chance), abs=0.01)


def test_with_a_fixed_first_seat_the_agents_take_turns_to_open_a_series():
    result = evaluate(ID, never_legal, never_legal, games=20, best_of=3, first=0)
    assert result.outcomes == [-1, 1] * 30
    assert (result.score_first, result.score_second) == (0, 1)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_records_hold_the_games_that_were_scored(id, tmp_path):
    result = evaluate(id, "greedy", "random", games=6, record=tmp_path)
    assert result.outcomes == evaluate(id, "greedy", "random", games=6).outcomes
    assert result.records == sorted(map(str, tmp_path.iterdir()))
    for index, (path, outcome) in enumerate(zip(result.records, result.outcomes, strict=True)):
        assert GameRecord.load(path).names[index % 2] == "greedy"
        winner = json.loads(Path(path).read_text())["result"]["winner"]
        assert winner == {1: index % 2, -1: 1 - index % 2, 0: None}[outcome]


def test_losses_are_recorded_beside_earlier_records(tmp_path):
    evaluate(ID, never_legal, "greedy", games=4, record=tmp_path)
    earlier = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = evaluate(ID, "random", "greedy", games=10, record=tmp_path, losses_only=True, progress=lambda *_: None)
    lost = [f"match2-game{index:07}-loss.json" for index, outcome in enumerate(result.outcomes) if outcome < 0]
    assert [Path(path).name for path in result.records] == lost
    assert len(list(tmp_path.iterdir())) == 4 + len(lost)
    assert all(path.read_bytes() == content for path, content in earlier.items())


def test_a_match_that_records_at_the_same_time_is_not_overwritten(tmp_path):
    def other_match(done, total):
        (tmp_path / "match1-game0000002-win.json").write_text("theirs")

    result = evaluate(ID, lowest, never_legal, games=4, record=tmp_path, progress=other_match)
    assert (tmp_path / "match1-game0000002-win.json").read_text() == "theirs"
    assert all(GameRecord.load(path).forfeited for path in result.records)
    assert len(list(tmp_path.iterdir())) == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *[({"games": games}, "games must be") for games in (0, -2, 2.5, "10", True, float("nan"), None, 10**9)],
        *[({"seed": seed}, "seed must be") for seed in (-1, 0.5, 2**64)],
        *[({"jobs": jobs}, "jobs must be") for jobs in (0, "2", None)],
        ({"best_of": 2}, "best_of must be odd"),
        ({"best_of": 99, "games": 10**6}, "past the limit"),
        ({"first": 2}, "first must be"),
        ({"illegal": "ignore"}, "forfeit, raise, random"),
        ({"observation": "planes"}, "belief"),
        ({"max_turn": 5}, "did you mean 'max_turns'"),
        ({"deterministic": "yes"}, "deterministic must be"),
        ({"losses_only": True}, "folder"),
        ({"record": 3}, "record must be"),
        ({"record": __file__}, "this is a file"),
        ({"scheduler": 8786}, "scheduler must be"),
        ({"progress": True}, "progress must be"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(ID, "greedy", "random", **arguments)


def test_the_command_prints_the_stored_format(capsys):
    arguments = ["evaluate", "whichcoin-v0", "GREEDY", "Random", "--games", "1e2", "--seed", 3, "--set", "max_turns=9"]
    assert run_command(*arguments, "--json") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == evaluate(ID, "greedy", "random", games=100, seed=3, max_turns=9).to_dict()
    assert printed == stored_result("match-v2")
    earlier = stored_result("match-v1")
    assert all(printed[name] == earlier[name] for name in earlier.keys() - {"format_version", "agents"})
    assert printed["agents"][0].keys() >= earlier["agents"][0].keys()
    assert run_command(*arguments) == 0
    assert f"greedy scores {printed['score']:.3f} against random" in capsys.readouterr().out


def test_the_command_records_losses_in_series(tmp_path, capsys):
    options = ["--games", 2, "--best-of", 3, "--record", tmp_path, "--losses-only", "--json"]
    assert run_command("evaluate", ID, "random", "greedy", *options) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["best_of"] == 3
    assert len(list(tmp_path.iterdir())) == sum(ending["losses"] for ending in printed["endings"].values()) > 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Chess-v0", "greedy", "random"], "WhichCoin-v0"),
        ([ID, "gredy", "random"], "did you mean 'greedy'"),
        ([ID, "greedy", "random", "--set", "seed=1"], "max_turns"),
        ([ID, "greedy", "random", "--set", "max_turns"], "KEY=VALUE"),
        ([ID, "greedy", "random", "--games", "0"], "games must be"),
    ],
)
def test_a_mistake_on_the_command_line_gets_one_line(arguments, cause):
    error = run_command("evaluate", *arguments)
    assert error.startswith("error: ") and cause in error and "\n" not in error


def test_list_names_every_id(capsys):
    assert run_command("list", "--json") == 0
    assert tuple(game["id"] for game in json.loads(capsys.readouterr().out)["ids"]) == coin_envs.IDS
    assert run_command("list") == 0
    text = capsys.readouterr().out
    assert all(word in text for word in (*coin_envs.IDS, "belief", "max_turns", "champion"))
