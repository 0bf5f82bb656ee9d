"""The docs' snippets run, and their tables and links are true."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from doc_tables import GAME_PAGES, config_tables, observation_table, preset_tables

import coin_envs
from coin_envs.commands.main import app as coin_envs_app
from coin_envs.records.game_record import GameRecord
from coin_training.commands.main import app as coin_train_app
from coin_training.settings.config import load_config
from coin_training.settings.presets import presets

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_snippets_run(tmp_path, monkeypatch, page):
    """Numbers of 100_000 and more are training lengths, and are cut to 2_000. The rest runs as it is written."""
    monkeypatch.chdir(tmp_path)
    scope = {}
    for snippet in blocks(page, "python"):
        exec(re.sub(r"\b(\d+_\d{3}|\d{3})_000\b", "2_000", snippet), scope)
    assert "coin_envs" in scope or "coin_training" in scope


# Enough games for the interval to exclude an even score. The bot's Python roll-outs are slow in the Tactical Game.
MONTE_CARLO_GAMES = {
    "WhichCoin-v0": 100,
    "WhichCoinMini-v0": 400,
    "TacticalGame-v0": 14,
    "TacticalGame6x6-v0": 14,
    "TacticalGameFog-v0": 24,
}


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_the_monte_carlo_bot_beats_random(id):
    scope = {}
    exec(blocks("agents.md", "python")[-1].partition("\n\n\nprint")[0], scope)
    assert coin_envs.evaluate(id, scope["MonteCarlo"](), "random", MONTE_CARLO_GAMES[id]).low > 0.5


def test_the_commands_have_the_flags_that_the_docs_give_them():
    apps = {"coin-envs": coin_envs_app, "coin-train": coin_train_app}
    lines = [
        line for page in PAGES for line in re.findall(r"(?:^|\$ |`)(coin-(?:envs|train) [^`\n]+)", text(page), re.M)
    ]
    assert len(lines) > 20
    for line in lines:
        program, name, *words = shlex.split(line, comments=True)
        flags = {
            flag
            for parameter in typer.main.get_command(apps[program]).commands[name].params
            for flag in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= flags, line


@pytest.mark.parametrize("page", PAGES)
def test_its_commands_are_quoted_so_that_they_run_on_windows_too(page):
    """cmd doesn't take single quotes as quotes, and Windows PowerShell has no `&&`."""
    for line in re.findall(r"(?:\$ |`)((?:coin-envs|coin-train|pip) [^`\n]+)", text(page)):
        assert not re.search("'|&&", re.sub(r'"[^"]*"|#.*', "", line)), line


def test_the_sample_files_read(tmp_path):
    (tmp_path / "game.json").write_text(blocks("formats.md", "json")[0])
    assert GameRecord.load(tmp_path / "game.json").steps == (0, 0, 1, 2)
    (tmp_path / "mine.toml").write_text(blocks("config.md", "toml")[0])
    assert load_config(tmp_path / "mine.toml").options["centre"] == "any"


@pytest.mark.parametrize("page", GAME_PAGES)
def test_a_games_page_has_the_codes_tables_and_the_usual_headings(page):
    id, layouts = GAME_PAGES[page]
    assert observation_table(id, layouts) in text(page)
    names, covered = coin_envs.describe(id), []
    for first, last, *words in re.findall(r"^\| (\d+)-(\d+) \| (.*) \| (.*) \|$", text(page), re.MULTILINE):
        assert words == [names.action_words(int(first)), names.action_words(int(last))]
        covered += range(int(first), int(last) + 1)
    assert covered == list(range(names.action_count))
    headings = ["Rules", "Readings", "Options", "Observations", "Actions", "The bots"]
    assert re.findall(r"^## (.*)", text(page), re.MULTILINE) == headings


def test_every_key_and_preset_is_listed():
    assert config_tables() in text("config.md")
    assert preset_tables() in text("config.md")
    keys = load_config("which-coin").model_dump(exclude={"league"})
    assert [name for name in [*keys, *presets()] if f"`{name}`" not in text("config.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_its_links_lead_somewhere_and_the_readme_leads_to_it(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https:)([^)"]+)', text(page)):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / (file or page)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], link
    assert page == "README.md" or f"(docs/{page})" in text("README.md")


def test_the_pages_that_the_code_names_exist():
    files = [path for folder in ("coin_envs", "training", "examples") for path in (ROOT / folder).rglob("*.py")]
    named = {page for path in files for page in re.findall(r"docs/([\w-]+\.md)", path.read_text(encoding="utf-8"))}
    assert named and named <= set(PAGES)
