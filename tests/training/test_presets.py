"""Presets say what they are for, and a recipe with stages runs as one."""

import shutil
import tomllib
from pathlib import Path

import pytest
from commands import output_of
from tiny_runs import TINY, train, weights

import coin_envs
import coin_training
from coin_training.commands import main as cli
from coin_training.settings.config import load_config
from coin_training.settings.presets import ROLES, presets, presets_for

SHORT = {"total_steps": 64, "final_games": 2, "eval_games": 2, "league.exploiters": 0, "options.max_turns": 2}
pytestmark = pytest.mark.filterwarnings("ignore:.*was trained on")


def test_the_command_lists_each_preset_under_its_role_with_its_description(capsys):
    groups = output_of(capsys, "presets", main=cli.main).strip().split("\n\n")
    lines = {(group.splitlines()[0], line.split()[0]): line for group in groups for line in group.splitlines()[1:]}
    assert len(lines) == len(presets())
    for name, preset in presets().items():
        assert preset.label.description
        assert lines[ROLES[preset.label.role], name].endswith(preset.label.description)


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_an_id_declares_one_default_preset_to_start_with_and_one_default_attacker(id):
    assert sum(preset.label.default for preset in presets_for(id, "start").values()) == 1
    attackers = [preset for preset in presets_for(id, "attacker").values() if not preset.label.targets]
    assert sum(preset.label.default for preset in attackers) == min(1, len(attackers))


@pytest.fixture
def recipe(tmp_path):
    """Two stages in the cheapest game."""
    path = tmp_path / "recipe.toml"
    path.write_text('base = "which-coin"\nprevious_stage = "which-coin"')
    return path


def test_three_stages_run_as_one_and_each_starts_from_the_one_just_trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    older = train(None, "tactical-base", seed=9, **SHORT)
    run = train(None, "tactical-grandmaster-final", **SHORT)
    second = run.folder / "previous-stage"
    first = second / "previous-stage"
    assert (run.folder / "init.safetensors").read_bytes() == weights(second)
    assert (second / "init.safetensors").read_bytes() == weights(first) != weights(older)
    assert Path(load_config(run.folder / "config.toml").init) == second
    assert weights(run) == weights(train("by hand", "tactical-grandmaster-final", init=second, **SHORT))
    assert not Path("by hand/previous-stage").exists()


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
        ('base = "tactical-grandmaster"\nlayers = [8, 8]', r"starts from tactical-base, which has layers=\[64, 128\]"),
        ('base = "tactical"\nprevious_stage = "tactical"\ninit = "champion"', "init or previous_stage, not both"),
        ('base = "tactical"\nprevious_stage = "tactics"', "previous_stage must be one of"),
    ],
)
def test_stages_that_could_not_follow_each_other_are_refused_before_any_is_trained(tmp_path, content, cause):
    (tmp_path / "mine.toml").write_text(content)
    with pytest.raises(ValueError, match=cause):
        coin_training.train(tmp_path / "mine.toml", tmp_path / "run")
    assert not (tmp_path / "run").exists()
