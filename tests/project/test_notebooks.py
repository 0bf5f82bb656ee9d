"""What a notebook shows, through the methods that IPython calls."""

import base64
import dataclasses
import io
import re
import shutil
import sys
from types import ModuleType
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
import tiny_runs
from matplotlib.figure import Figure
from PIL import Image

import coin_envs
import coin_training

ID = "WhichCoinMini-v0"
# As HTML this is a tag, and as Matplotlib's mathtext it is an error.
NAME = r"<b>$\oops$ &amp;"


class Named(coin_envs.Policy):
    name = NAME

    def decide(self, observations, action_masks, memory):
        return action_masks / action_masks.sum(1, keepdims=True), memory


def parse(html):
    """Return the element tree of some HTML, after checking that it holds no markup from a name."""
    page = ElementTree.fromstring(re.sub(r"(<img [^>]*|<br)>", r"\1/>", html))
    assert {element.tag for element in page.iter()} <= {"div", "p", "br", "table", "tr", "th", "td", "img"}
    assert "mathjax_ignore" in page.get("class")
    return page


def text_of(result):
    return " ".join(parse(result._repr_html_()).itertext())


def rows_of(page):
    return [[cell.text for cell in row] for row in page.iter("tr")]


def picture_of(page):
    (image,) = page.iter("img")
    return Image.open(io.BytesIO(base64.b64decode(image.get("src").removeprefix("data:image/png;base64,"))))


def test_a_match_shows_its_score_and_tables():
    result = coin_envs.evaluate(ID, Named(), "greedy", games=20)
    assert f"{NAME} scores {result.score:.3f} against greedy" in text_of(result)
    assert [row[0] for row in rows_of(parse(result._repr_html_()))[-3:]] == ["Agent", NAME, "greedy"]
    (paragraph,) = parse(result._repr_html_()).iter("p")
    assert len(list(paragraph.itertext())) == 4


def test_a_tournament_shows_its_ratings_and_has_plots():
    result = coin_envs.tournament(ID, [Named(), "greedy"], games=20)
    page = parse(result._repr_html_())
    assert [row[1] for row in rows_of(page)] == ["Agent", *(row["name"] for row in result.ratings)]
    assert picture_of(page).width > 300
    figure = result.plot("ratings")
    assert isinstance(figure, Figure) and any(NAME in label.get_text() for label in figure.axes[0].get_yticklabels())
    figure.savefig(io.BytesIO())  # The user's own call must also draw the name as plain text.
    with pytest.raises(ValueError, match="snapshots=True"):
        result.plot("strength")
    with pytest.raises(ValueError, match="cross-table"):
        result.plot("bars")


def test_a_comparison_shows_its_methods_and_its_plot():
    result = coin_envs.compare(ID, ["greedy"] * 2, ["random"] * 2, games=20, against=Named())
    page = parse(result._repr_html_())
    assert [row[3] for row in rows_of(page)[1:3]] == [f"{method['score']:.3f}" for method in result.methods]
    assert NAME in page[0].text and picture_of(page).width > 300
    assert [text.get_text() for text in result.plot().axes[0].get_yticklabels()] == ["A\n2 runs", "B\n2 runs"]


def test_both_kinds_of_exploitability_show_their_figures():
    exact = coin_envs.exploitability(ID, Named(), max_turns=2)
    assert NAME in text_of(exact) and f"{exact.exploitability:.6f}" in text_of(exact)
    local = coin_envs.exploitability(ID, Named(), method="local", games=4, rollouts=2, max_turns=2)
    assert NAME in text_of(local) and f"scores {local.score:.3f}" in text_of(local)


@pytest.fixture
def kernel(monkeypatch):
    """Make this process look like a Jupyter kernel's."""
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))


def test_a_run_redraws_one_bar_and_then_shows_its_curve(tmp_path, kernel, capsys):
    run = coin_training.train("which-coin-mini", tmp_path / "$a & b$", overrides=tiny_runs.TINY)
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert re.search(r"seed 0: 100%.* 2,048/2,048 steps .* against greedy", err.split("\r")[-1])

    assert run.plot().axes[0].lines[0].get_xdata()[-1] == run.steps
    page = parse(run._repr_html_())
    assert "$a & b$" in "".join(page.itertext()) and picture_of(page).width > 300
    shutil.rmtree(run)
    assert f"{run.score:.3f}" in text_of(run)


def test_a_curve_of_one_point_shows_its_interval(tmp_path):
    run = coin_training.train("which-coin-mini", tmp_path, overrides=tiny_runs.TINY, progress_bar=False)
    point = run.curve[-1]
    (bar,) = dataclasses.replace(run, curve=[point]).plot().axes[0].collections
    assert bar.get_linewidth() > 0 and bar.get_segments()[0][:, 1].tolist() == [point.low, point.high]


def test_no_bar_is_shown_unless_it_is_asked_for(kernel, capsys):
    result = coin_training.exploit(ID, "random", 256, overrides={"n_envs": 32, "final_games": 20}, progress_bar=False)
    assert capsys.readouterr() == ("", "")
    assert f"scores {result.score:.3f}" in text_of(result)


def board_of(env):
    return np.asarray(Image.open(io.BytesIO(env._repr_png_())))


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_env_shows_what_it_renders_whatever_its_render_mode(id):
    env = gym.make(id)
    assert env._repr_png_() is None
    rendered = gym.make(id, render_mode="rgb_array")
    env.reset(seed=0)
    rendered.reset(seed=0)
    assert np.array_equal(board_of(env), rendered.render())


def test_every_kind_of_env_shows_its_board(tmp_path):
    players = coin_envs.aec_env(ID)
    envs = [
        gym.make(ID),
        gym.make_vec(ID, 2),
        coin_envs.text_env(ID),
        coin_envs.SelfPlay(gym.make(ID), coin_envs.OpponentPool(["random"])),
        coin_envs.RecordGames(gym.make(ID), tmp_path),
        players,
    ]
    for env in envs:
        env.reset(seed=0, options={"first": 0})
    assert all(np.array_equal(board_of(env), board_of(envs[0])) for env in envs)
