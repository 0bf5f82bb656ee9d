"""Presets say what they are for, and a recipe with stages runs as one."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from commands import output_of
from tiny_runs import TINY, train, weights

import coin_envs
import coin_training
from coin_training.commands import main as cli
from coin_training.settings.config import load_config
from coin_training.settings.presets import MAIN_ROLES, ROLES, presets, presets_for

SHORT = {"total_steps": 64, "final_games": 2, "eval_games": 2, "league.exploiters": 0, "options.max_turns": 2}
pytestmark = pytest.mark.filterwarnings("ignore:.*was trained on")


@pytest.mark.parametrize(("flags", "roles"), [((), MAIN_ROLES), (("--all",), ROLES)])
def test_the_command_lists_each_preset_under_its_role_with_its_description(capsys, flags, roles):
    groups = output_of(capsys, "presets", *flags, main=cli.main).strip().split("\n\n")
    lines = {(group.splitlines()[0], line.split()[0]): line for group in groups for line in group.splitlines()[1:]}
    listed = {name: preset for name, preset in presets().items() if preset.label.role in roles}
    assert len(lines) == len(listed) and set(coin_envs.IDS) < listed.keys()
    for name, preset in listed.items():
        assert preset.label.description
        assert lines[ROLES[preset.label.role], name].endswith(preset.label.description)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_id_declares_one_default_mlp_and_one_default_attacker(id):
    defaults = [name for name, preset in presets_for(id, "baseline").items() if preset.label.default]
    assert [load_config(name).network for name in defaults] == ["mlp"]
    attackers = [preset for preset in presets_for(id, "attacker").values() if not preset.label.targets]
    assert sum(preset.label.default for preset in attackers) == min(1, len(attackers))


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_id_is_a_preset_in_any_case_and_under_other_rules(tmp_path, monkeypatch, id):
    monkeypatch.chdir(tmp_path)
    run = train(None, id.lower(), **SHORT)
    assert (run.folder, run.id, run.options) == (Path("runs", id), id, {"max_turns": 2})
    Path("mine.toml").write_text(f'base = "{id}"')
    assert load_config("mine.toml") == load_config(id)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_no_ids_recipe_trains_against_a_shipped_agent(id):
    config = load_config(id)
    assert config.init is None and {*config.league.bots, *config.league.agents} <= {"greedy", "cautious"}


def test_an_outside_game_gets_the_general_recipe_and_opponents_that_it_has(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.delitem(sys.modules, "liars_dice", raising=False)
    run = train(None, "liars_dice:LiarsDice-v0", **SHORT)
    del sys.modules["liars_dice"]
    assert (run.folder, run.opponent) == (Path("runs/LiarsDice-v0"), "random")
    assert 'Load it with: gym.make("liars_dice:LiarsDice-v0", ' in run.summary()[-1]
    assert load_config("LiarsDice-v0") == load_config("secrets", {"id": "LiarsDice-v0"})
    assert load_config("which-coin", {"id": "LiarsDice-v0"}).league.bots == ["random"]


def test_a_short_run_of_which_coins_recipe_beats_greedy(tmp_path):
    changes = {"total_steps": 50_000, "snapshot_every": 50_000, "final_games": 4000}
    run = coin_training.train("WhichCoin-v0", tmp_path, overrides=changes, progress_bar=False)
    assert run.low > 0.5 and run.random_score == pytest.approx(0.12, abs=0.03)


def test_a_config_that_names_retired_stages_keeps_its_own_keys(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('base = "tactical-refine"\nprevious_stage = "tactical-base"\ngamma = 0.5')
    run = train(tmp_path / "run", path, **SHORT)
    config = load_config(run.folder / "config.toml")
    assert (config.gamma, config.network) == (0.5, "entities")
    assert (run.folder / "init.safetensors").read_bytes() == weights(run.folder / "previous-stage")


@pytest.fixture
def recipe(tmp_path):
    """Two stages in the cheapest game."""
    path = tmp_path / "recipe.toml"
    path.write_text('base = "which-coin"\nprevious_stage = "which-coin"')
    return path


def test_a_stage_starts_from_the_one_just_trained_unless_it_is_given_an_init(tmp_path, recipe):
    run = train(tmp_path / "run", recipe, **SHORT)
    first = run.folder / "previous-stage"
    assert (run.folder / "init.safetensors").read_bytes() == weights(first)
    assert weights(run) == weights(train(tmp_path / "by hand", recipe, init=first, **SHORT))
    assert not (tmp_path / "by hand" / "previous-stage").exists()


@pytest.mark.parametrize("stored_init", ["previous-stage", "run/previous-stage"])
def test_a_moved_runs_config_repeats_that_run(tmp_path, monkeypatch, recipe, stored_init):
    """Earlier releases stored the stage's whole path."""
    monkeypatch.chdir(tmp_path)
    config = train("run", recipe, seed=1, **SHORT).folder.rename("kept") / "config.toml"
    config.write_text(config.read_text().replace('init = "previous-stage"', f'init = "{stored_init}"'))
    train("run", recipe, seed=2, **SHORT)
    assert weights(coin_training.train(config, "again", progress_bar=False)) == weights("kept") != weights("run")


def test_one_resume_finishes_a_recipe_that_was_stopped_in_an_earlier_stage_and_moved(tmp_path, monkeypatch, recipe):
    replace = Path.replace

    def interrupt_the_first_stage(source, target):
        if Path(target).parts[-2:] == ("previous-stage", "model.zip"):
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match=r"resume \S*stopped$"):
        patch.setattr(Path, "replace", interrupt_the_first_stage)
        train(tmp_path / "stopped", recipe, **SHORT)
    moved = shutil.move(tmp_path / "stopped", tmp_path / "moved")
    assert weights(coin_training.resume(moved, progress_bar=False)) == weights(
        train(tmp_path / "whole", recipe, **SHORT)
    )


def test_each_seed_has_stages_of_its_own(tmp_path, recipe):
    result = coin_training.train_seeds(recipe, [0, 1], tmp_path / "seeds", TINY | SHORT, jobs=1, progress_bar=False)
    for run in result.runs:
        stage = run.folder / "previous-stage"
        assert tomllib.loads((stage / "config.toml").read_text())["seed"] == run.seed
        assert (run.folder / "init.safetensors").read_bytes() == weights(stage)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            'id = "WhichCoin-v0"\nprevious_stage = "which-coin"\nlayers = [8]',
            r"which-coin, which has layers=\[128, 128\]",
        ),
        ('base = "tactical"\nprevious_stage = "tactical"\ninit = "champion"', "init or previous_stage, not both"),
        ('base = "tactical"\nprevious_stage = "tactics"', "previous_stage must be one of"),
    ],
)
def test_stages_that_could_not_follow_each_other_are_refused_before_any_is_trained(tmp_path, content, cause):
    (tmp_path / "mine.toml").write_text(content)
    with pytest.raises(ValueError, match=cause):
        coin_training.train(tmp_path / "mine.toml", tmp_path / "run")
    assert not (tmp_path / "run").exists()
