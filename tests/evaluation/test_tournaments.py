import csv
import json
import math
from pathlib import Path

import pytest
from commands import run_command
from evaluation_agents import lowest, never_legal, rock_paper_scissors, run_folder, seeds_folder, stored_result
from matplotlib.image import imread

import coin_envs
from coin_envs import evaluate, tournament
from coin_envs.utils.figures import new_figure, save_figure

pytestmark = pytest.mark.filterwarnings("ignore:.*forfeited")

ID = "WhichCoin-v0"
FIXTURES = Path(__file__).parents[1] / "fixtures"


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_each_match_is_the_one_that_evaluate_plays(id):
    table = tournament(id, ["random", "greedy", "random"], games=100, seed=5, max_turns=4)
    assert [(match["a"], match["b"]) for match in table.matches] == [
        ("random", "greedy"),
        ("random", "random #2"),
        ("greedy", "random #2"),
    ]
    single = evaluate(id, "greedy", "random", games=100, seed=5, max_turns=4)
    assert table.outcomes["greedy", "random #2"] == single.outcomes
    assert all(
        table.matches[2][name] == getattr(single, name) for name in ("wins", "unfinished", "score", "low", "high")
    )
    assert table.ratings[0]["name"] == "greedy"
    assert table.ratings[0]["score"] == pytest.approx((1 - table.matches[0]["score"] + single.score) / 2)
    assert sum(row["rating"] for row in table.ratings) == pytest.approx(0, abs=1e-6)
    assert table.cycles == []


def test_an_unbeaten_agent_has_a_finite_rating():
    table = tournament(ID, [lowest, never_legal], games=20)
    assert (table.matches[0]["wins"], table.matches[0]["illegal_b"]) == (20, 20)
    best = table.ratings[0]
    assert 0 < best["low"] < best["rating"] < best["high"] < math.inf


def test_an_agent_that_forfeits_gets_one_warning_for_all_its_matches():
    with pytest.warns(UserWarning) as caught:
        tournament(ID, [lowest, never_legal, lowest], games=10)
    assert [str(warning.message).partition(" by ")[0] for warning in caught] == [
        "'never_legal' forfeited 20 of its 20 games"
    ]


def test_a_folder_of_seeds_enters_all_its_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seeds_folder(Path("runs"), ID, [3, 7])
    table = tournament(ID, ["runs", "greedy"], games=4)
    assert [agent["name"] for agent in table.agents] == ["runs/seed-3", "runs/seed-7", "greedy"]
    assert table.outcomes["runs/seed-7", "greedy"] == evaluate(ID, "runs/seed-7", "greedy", games=4).outcomes
    table = tournament(ID, {"mine": "runs"}, games=2, snapshots=True)
    assert {(row["run"], row["step"]) for row in table.ratings} == {("mine/seed-3", 3), ("mine/seed-7", 7)}


def test_rock_paper_scissors_is_a_circle():
    table = tournament("TacticalGame6x6-v0", rock_paper_scissors(), games=20)
    assert table.cycles == [["rock", "scissors", "paper"]]
    assert [row["rating"] for row in table.ratings] == pytest.approx([0, 0, 0], abs=0.01)


def test_repeated_names_are_numbered_and_the_agent_keeps_its_own():
    agent, namesake = coin_envs.load_agent("random", ID), coin_envs.load_agent("greedy", ID)
    namesake.name = "random #2"
    table = tournament(ID, [agent, agent, namesake], games=2)
    assert [entry["name"] for entry in table.agents] == ["random", "random #3", "random #2"]
    assert agent.name == "random"


def test_names_stay_text_in_every_file(tmp_path):
    names = ["=1+1", r"$\broken{$", '@a,"b"\n\x1b[2J', " -硬币" + "x" * 150]
    (tmp_path / "strength.png").write_text("an earlier tournament's")
    table = tournament(ID, dict.fromkeys(names, "random"), games=10)
    assert set(table.save(tmp_path)) == set(tmp_path.iterdir())
    assert json.loads((tmp_path / "tournament.json").read_text()) == table.to_dict()
    assert [agent["name"] for agent in table.agents] == names
    safe = {"'=1+1", r"$\broken{$", "'" + r'@a,"b"\n\x1b[2J', "'" + names[3]}
    assert {row["name"] for row in rows_of(tmp_path / "ratings.csv")} == safe
    assert {row[side] for row in rows_of(tmp_path / "matches.csv") for side in "ab"} == safe
    assert [float(row["rating"]) for row in rows_of(tmp_path / "ratings.csv")] == [r["rating"] for r in table.ratings]
    assert all(imread(tmp_path / name).std() > 0 for name in ("cross-table.png", "ratings.png"))


def test_a_saved_figure_keeps_a_log_axis_and_plain_labels(tmp_path):
    figure, axes = new_figure(3, 2)
    axes.set(yscale="log", title=r"$\broken{$")
    images = [save_figure(figure, tmp_path / name) for name in ("first.png", "again.png")]
    assert imread(images[0]).shape == imread(images[1]).shape
    assert all(label.get_parse_math() for label in axes.get_yticklabels())


def test_snapshots_enter_together_and_are_plotted(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_folder(Path("$run\x1b^$"), ID, [0, 900, 2000, 10_000, 30_000])
    options = ["--snapshots", "--max-snapshots", 3, "--games", 20, "--out", "out"]
    assert run_command("tournament", ID, "$run\x1b^$/", "greedy", *options) == 0
    text = capsys.readouterr().out
    assert r"$run\x1b^$@30000" in text and "\x1b" not in text
    assert sorted(row["step"] for row in rows_of(Path("out/ratings.csv"))) == ["", "0", "2000", "30000"]
    assert len({agent["hash"] for agent in json.loads(Path("out/tournament.json").read_text())["agents"]}) == 4
    assert imread("out/strength.png").std() > 0


def test_the_command_gives_the_stored_formats(tmp_path, capsys):
    assert (
        run_command("tournament", "whichcoin-v0", "Greedy", "random", "--games", 20, "--json", "--out", tmp_path) == 0
    )
    printed, stored = json.loads(capsys.readouterr().out), stored_result("tournament-v1")
    assert printed == tournament(ID, ["greedy", "random"], games=20).to_dict() == stored_result("tournament-v2")
    assert printed.keys() == stored.keys() and printed["matches"] == stored["matches"]
    for name in ("ratings", "matches"):
        assert list(rows_of(tmp_path / f"{name}.csv")[0]) == list(printed[name][0]) == list(stored[name][0])


@pytest.mark.parametrize(
    ("agents", "arguments", "cause"),
    [
        ("greedy", {}, "agents must be a list"),
        (["greedy"], {}, "2 to 100 agents, not 1"),
        (["greedy"] * 101, {}, "2 to 100 agents, not 101"),
        (["greedy"] * 100, {"games": 10_000}, "past the limit"),
        ({1: "greedy", 2: "random"}, {}, "name must be"),
        (["greedy", "random"], {"snapshots": True}, "none of the agents is a run folder"),
        (["greedy", FIXTURES / "older-sb3"], {"snapshots": True}, "no snapshots/STEP"),
        (["greedy", "random"], {"max_snapshots": 0}, "max_snapshots must be"),
    ],
)
def test_bad_arguments_are_named(agents, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        tournament(ID, agents, **arguments)


def test_an_output_folder_that_cannot_be_made_is_refused_before_any_game(capsys):
    assert "this is a file" in run_command("tournament", ID, "greedy", "random", "--out", __file__)
    assert capsys.readouterr().out == ""
