import csv
import json
import shutil
from pathlib import Path

import card_games
import numpy as np
import pytest
from commands import output_of, run_command
from evaluation_agents import lowest, never_legal, rock_paper_scissors, seeds_folder, stored_result
from matplotlib.image import imread
from scipy import stats

import coin_envs
from coin_envs import compare, evaluate
from coin_envs.evaluation import plots

ID = "WhichCoin-v0"
FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return seeds_folder(Path("a"), ID, [60, 62, 67]), seeds_folder(Path("b"), ID, [40, 44])


def change_summary(run, **fields):
    path = Path(run) / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_its_figures_are_those_of_the_runs_own_matches(folders):
    result = compare(ID, *folders, games=200, seed=5, against="random")
    a, b = (
        [evaluate(ID, run, "random", 200, 5 + k).score for k, run in enumerate(sorted(folder.glob("seed-*")))]
        for folder in folders
    )
    assert [[run["score"] for run in method["runs"]] for method in result.methods] == [a, b]
    assert [method["score"] for method in result.methods] == pytest.approx([np.mean(a), np.mean(b)])
    assert (
        result.difference["value"]
        == -result.methods[1]["difference"]["value"]
        == pytest.approx(np.mean(a) - np.mean(b))
    )
    assert result.probability["value"] == pytest.approx(stats.mannwhitneyu(a, b).statistic / 6)
    assert result.against == result.agents[-1]["name"] == "random"


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_it_finds_the_better_of_two_lists_of_agents(id):
    result = compare(id, ["greedy"] * 5, ["random"] * 4, games=400)
    assert result.difference["low"] > 0 and result.head_to_head["low"] > 0.5
    assert 0.5 < result.probability["low"] < result.probability["value"] == 1
    assert [method["curves"] for method in result.methods] == [[], []]


@pytest.mark.filterwarnings("ignore:.*forfeited")
def test_a_clean_sweep_keeps_a_width():
    result = compare(ID, [lowest] * 3, [never_legal] * 3, games=12, against=never_legal)
    for fields in (result.methods[0], result.head_to_head):
        assert fields["low"] < fields["score"] == fields["high"] == 1


def test_more_methods_widen_the_contrasts_and_change_nothing_else():
    methods = {"Base": ["greedy"] * 4, "Worse": ["random"] * 4, "Better": ["champion"] * 4, "Same": ["greedy"] * 4}
    result = compare(ID, methods, games=1000)
    assert [method["verdict"].partition(".")[0] for method in result.methods[1:]] == [
        "Base is clearly better than Worse against greedy #9",
        "Better is clearly better than Base against greedy #9",
        "These runs don't show whether Same is better than Base against greedy #9",
    ]
    assert result.difference is None and "98.33% interval" in result._repr_html_()
    among_four = result.methods[2]
    alone = compare(ID, {name: methods[name] for name in ("Base", "Better")}, games=1000).methods[1]
    assert all(among_four[name] == alone[name] for name in ("score", "low", "high"))
    assert among_four["head_to_head"]["score"] == alone["head_to_head"]["score"] > 0.5
    wide, narrow = (method["difference"]["high"] - method["difference"]["value"] for method in (among_four, alone))
    assert wide / narrow == pytest.approx(stats.t.ppf(1 - 0.025 / 3, df=3) / stats.t.ppf(0.975, df=3))


def test_in_a_game_without_greedy_the_opponent_is_random_by_name(capsys):
    coin_envs.register_game("Cards-v0", card_games.Cards)
    printed = output_of(capsys, "compare", "Cards-v0", "search:2", "search:3", "--games=2", "--json")
    assert json.loads(printed)["against"] == "random"


def test_one_method_is_a_table_too(tmp_path):
    result = compare(ID, {"Only": ["champion"] * 2}, games=2)
    assert "Only" in result._repr_html_() and "Minus" not in result._repr_html_()
    assert all(path.stat().st_size for path in result.save(tmp_path))


def test_steps_count_earlier_stages_and_a_verdict_names_unequal_budgets(folders):
    assert "budgets" not in compare(ID, *folders, games=2).methods[1]["verdict"]
    shutil.copytree("b/seed-40", "a/seed-60/previous-stage")
    first, second = compare(ID, *folders, games=2).methods
    assert (first["steps"], second["steps"]) == (400, 300)
    assert second["verdict"].endswith("Their budgets are unequal: b trained for 300 steps, and a for 400.")
    assert compare(ID, "a/seed-60", "b", games=2).methods[0]["curves"][0]["points"][-1]["steps"] == 600
    assert compare(ID, ["a/seed-62", "greedy"], "b", games=2).methods[0]["steps"] is None


def test_a_folder_that_the_user_filled_with_runs_is_a_method(folders):
    Path("mine/plots").mkdir(parents=True)
    Path("mine/notes.txt").touch()
    shutil.move("a/seed-60", "mine/try-10")
    shutil.copytree("a/seed-62", "mine/try-9")
    shutil.copytree("a/seed-67", "b/added")
    runs = [[Path(run["name"]).name for run in method["runs"]] for method in compare(ID, "mine", "b", 2).methods]
    assert runs == [["try-9", "try-10"], ["seed-40", "seed-44", "added"]]
    with pytest.raises(ValueError, match="not a run folder"):
        compare(ID, ".", "b")  # It holds methods, which must not be pooled as one.


@pytest.mark.parametrize("same", ["config", "agent"])
def test_runs_that_repeat_a_seed_are_refused_unless_they_differ_in_both_config_and_agent(folders, same):
    change_summary("a/seed-62", seed=60)
    Path("a/seed-60/config.toml").write_text("eval_games = 1")
    Path("a/seed-62/config.toml").write_text("eval_games = 2")
    assert len(compare(ID, *folders, games=2).methods[0]["runs"]) == 3
    name = {"config": "config.toml", "agent": "best.safetensors"}[same]
    shutil.copy(Path("a/seed-60", name), "a/seed-62")
    with pytest.raises(ValueError, match=r"seed-60 and .*seed-62 repeat one run, with seed 60"):
        compare(ID, *folders, games=2)


def test_a_curve_is_the_mean_over_the_steps_that_all_runs_cover(folders):
    change_summary("b/seed-44", curve=[{"steps": 200, "score": 0.5}, {"steps": 400, "score": 0.7}], finished=False)
    with pytest.warns(UserWarning, match="seed-44' has not finished"):
        (a,), (b,) = (method["curves"] for method in compare(ID, *folders, games=2).methods)
    low, high = stats.ttest_1samp([0.6, 0.62, 0.67], 0).confidence_interval()
    assert a["points"][-1] == pytest.approx({"steps": 300, "score": 0.63, "low": low, "high": high})
    assert a["points"][0]["low"] < a["points"][0]["score"] == pytest.approx(0.2)
    assert [(point["steps"], point["score"]) for point in b["points"]] == [(200, pytest.approx(0.4)), (300, 0.5)]
    assert (a["opponent"], a["runs"], b["runs"]) == ("greedy", 3, 2)


def test_curves_share_a_panel_only_if_they_share_an_opponent(folders):
    def panels(*methods):
        figure = plots.comparison(compare(ID, *methods, games=2).to_dict())
        return [(axes.get_ylabel().split()[-1], len(axes.lines)) for axes in figure.axes[:-1]]

    other = seeds_folder(Path("c"), ID, [1, 2], opponent="champion")
    assert panels(*folders) == [("greedy", 2)]
    assert panels(folders[0], other) == [("greedy", 1), ("champion", 1)]
    assert panels(folders[0], [folders[1], other]) == [("greedy", 2), ("champion", 1)]


def test_the_command_gives_the_stored_format(folders, capsys):
    printed = json.loads(output_of(capsys, "compare", ID.lower(), "a", "b", "--games=20", "--json", "--out=out"))
    assert printed == json.loads(Path("out/comparison.json").read_text()) == compare(ID, "a", "b", 20).to_dict()
    assert printed == stored_result("comparison-v2")
    earlier = stored_result("comparison-v1")
    assert printed.keys() >= earlier.keys() and printed["methods"][0]["runs"] == earlier["methods"][0]["runs"]
    for name, key in (("difference", "value"), ("probability", "value"), ("head_to_head", "score")):
        assert printed[name][key] == earlier[name][key]
    assert imread("out/comparison.png").std() > 0


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_comparison_is_drawn(version):
    curves, finals = plots.comparison(json.loads((FIXTURES / f"comparison-v{version}.json").read_text())).axes
    assert curves.get_ylabel() == finals.get_xlabel() == "Score against greedy"


def test_the_command_takes_names_and_writes_them_as_text_in_a_csv_file(folders, capsys):
    shutil.copytree("b", "lr=0.1")
    change_summary("b/seed-40", finished=False)
    arguments = ["Base=a", "@$mine^$=b", "lr=0.1/", "--games=20", "--json", "--out=out"]
    methods = json.loads(output_of(capsys, "compare", ID, *arguments))["methods"]
    rows = list(csv.DictReader(Path("out/comparison.csv").read_text().splitlines()))
    assert [(row["method"], row["runs"], row["steps"]) for row in rows] == [
        ("Base", "3", "300"),
        ("'@$mine^$", "2", "300"),
        ("lr=0.1", "2", "300"),
    ]
    assert [float(row["score"]) for row in rows] == [method["score"] for method in methods]
    assert [row["difference"] for row in rows] == ["", *(str(method["difference"]["value"]) for method in methods[1:])]
    assert ["not finished" in row["notes"] for row in rows] == [False, True, False]
    assert {(row["id"], row["against"], row["games"]) for row in rows} == {(ID, "greedy", "20")}


def test_a_verdict_needs_several_runs(folders):
    assert "how the seeds of champion vary" in compare(ID, "champion", "a", games=2).methods[1]["verdict"]


@pytest.mark.filterwarnings("ignore:.*forfeited")
def test_a_verdict_says_if_the_better_method_loses_head_to_head():
    rock, paper, scissors = rock_paper_scissors().values()
    result = compare("TacticalGame6x6-v0", {"Paper": [paper] * 3, "Rock": [rock] * 3}, games=60, against=scissors)
    verdict = "Rock is clearly better than Paper against play #7, but clearly loses when the two play each other."
    assert result.methods[1]["verdict"] == verdict


def test_a_run_of_release_1_has_a_curve():
    with pytest.warns(UserWarning, match="not finished"):
        (curve,) = compare("WhichCoinMini-v0", FIXTURES / "run-v1", "random", games=2).methods[0]["curves"]
    assert (curve["opponent"], curve["points"]) == ("greedy", [{"steps": 256, "score": 0.475, "low": 0, "high": 1}])


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("a/seeds.json", "{", "not valid JSON"),
        ("a/seeds.json", '{"format_version": 2}', "format version 2"),
        ("a/seeds.json", '{"format_version": 1, "seeds": [60, 60]}', "twice"),
        ("a/seed-60/run.json", '{"format_version": 1, "id": "x", "curve": [{"steps": 1, "score": NaN}]}', "score"),
    ],
)
def test_a_damaged_folder_gets_one_line_that_names_the_file(folders, file, content, cause):
    Path(file).write_text(content)
    error = run_command("compare", ID, "a", "b")
    assert error.startswith(f"error: {file}: ") and cause in error


def test_a_method_needs_runs(folders):
    for methods, cause in [
        (["a", []], "number of runs in B"),
        ([{}], "number of methods"),
        (["a"], "either a dict of methods"),
        ([{"a": "a"}, 100], "other arguments by keyword"),
        ([{1: "a"}], "name must be text"),
    ]:
        with pytest.raises(ValueError, match=cause):
            compare(ID, *methods)
    shutil.rmtree("b/seed-44")
    assert "b/seed-44" in run_command("compare", ID, "a", "b")
