"""`coin-envs play --terminal`."""

import io
import re

import pytest
from commands import output_of, run_command
from sample_games import small_network

import coin_envs
from coin_envs.play import terminal
from coin_envs.play.series import play_out
from coin_envs.records.game_record import GameRecord
from coin_envs.records.scenes import Story


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_game_is_played_to_its_end_in_words_and_a_typo_gets_a_new_prompt(tmp_path, monkeypatch, capsys, id):
    answers, printed = [], []

    def person(question):
        """Mistypes each move, and then types the one that the reply suggests."""
        printed.extend(capsys.readouterr().out.splitlines())
        if "again" in question:
            return "n"
        suggested = re.match(r"That is not a legal move. One is '(.*?)'", printed[-1])
        answers.append(suggested[1].upper() if suggested else "mvoe")
        return answers[-1]

    monkeypatch.setattr("builtins.input", person)
    output_of(capsys, "play", id.lower(), "--terminal", "--seed", 1, "--record", tmp_path)
    (path,) = tmp_path.iterdir()
    end = Story.of(GameRecord.load(path), 0).scenes[-1]
    assert end.position.done
    assert end.told()[-1] in printed
    assert 2 * answers.count("mvoe") == len(answers) == 2 * path.read_text().count('"seat": 0')


def test_hints_and_rules_are_at_hand_and_the_end_of_input_quits(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nrules\n"))
    printed = output_of(capsys, "play", "WhichCoin-v0", "--terminal", "--first", "you")
    for expected in ("Your expected score", "Where your coin is: A 17%", "face down around", "drawn as a spiral"):
        assert expected in printed


def test_a_trip_through_the_views_of_a_replay_keeps_the_moment(monkeypatch, capsys):
    agent = coin_envs.load_agent("greedy", "TacticalGameFog-v0", max_turns=1)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 9 + "0\nall\nq\n"))
    terminal.step_through(play_out(agent.game, [agent, agent], seed=0), None)
    assert re.findall(r"--- (\d+) of", capsys.readouterr().out)[-3:] == ["9", "6", "9"]


def test_a_tilde_in_any_path_is_the_home_folder(tmp_path, home, monkeypatch, capsys):
    work = tmp_path / "work"
    work.mkdir()
    small_network("WhichCoinMini-v0").save(home / "mine.safetensors")
    monkeypatch.chdir(work)
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n"))
    agents = "--opponent=~/mine.safetensors", "--adviser=~/mine.safetensors"
    assert "How often ~/mine.safetensors would" in output_of(capsys, "play", "--terminal", "--record=~/games", *agents)
    (record,) = (home / "games").iterdir()
    output_of(capsys, "replay", f"~/games/{record.name}", "--gif=~/game.gif")
    assert (home / "game.gif").is_file() and not list(work.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["play", "--terminal", "--adviser", "search"], "probabilities of 'search' are unknown"),
        (["play", "--terminal", "--record", __file__], "--record must be a folder"),
        (["replay", "game.json", "--browser", "--gif", "game.gif"], "either --browser or --gif"),
        (["replay", "game.json", "--adviser", "greedy"], "need --browser"),
    ],
)
def test_flags_that_cannot_work_are_refused_before_any_game(arguments, message):
    assert message in run_command(*arguments)
