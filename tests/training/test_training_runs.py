import json
import re
import shutil
import threading
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from cluster import local_cluster
from commands import output_of, run_command
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import TINY, TINY_FLAGS, at_each_step, train, weights

import coin_envs
import coin_training
from coin_envs.agents.networks.agent import NetworkAgent
from coin_envs.agents.networks.mlp import Dense, Mlp
from coin_envs.play.menu import Menu
from coin_training.commands import main as cli

SEEDS_V1 = Path(__file__).parents[1] / "fixtures" / "seeds-v1.json"


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_run_holds_everything_and_loads_back(tmp_path, id):
    run = train(tmp_path / "run", "which-coin", seed=3, id=id)
    summary = json.loads((run.folder / "run.json").read_text())
    assert (summary["seed"], summary["steps"], summary["score"], summary["finished"]) == (3, 2048, run.score, True)
    assert summary["versions"]["coin-envs"] == coin_envs.__version__
    assert [int(path.stem) for path in sorted((run.folder / "snapshots").iterdir())] == [512, 1024, 1536, 2048]
    assert weights(run) == (run.folder / "snapshots" / "000000002048.safetensors").read_bytes()
    assert (run.best_steps, summary["random_score"]) == (2048, run.random_score)
    assert (run.folder / "learning-curve.png").read_bytes().startswith(b"\x89PNG")
    logged = EventAccumulator(str(run.folder / "tensorboard")).Reload().Scalars("eval/score_against_greedy")
    assert [event.value for event in logged] == pytest.approx([point["score"] for point in summary["curve"]])

    env = gym.make(id, opponent=run)
    observation, _ = env.reset(seed=0, options={"first": 0})
    model = MaskablePPO.load(run.folder / "model.zip")
    assert type(model.policy).__name__ == "MaskableActorCriticPolicy"
    theirs = model.policy.get_distribution(model.policy.obs_to_tensor(observation)[0], env.action_masks())
    last = coin_envs.load_agent(run.folder / "snapshots" / "000000002048.safetensors", id)
    ours = last.probabilities(observation, env.action_masks())
    np.testing.assert_allclose(ours, theirs.distribution.probs[0].detach(), atol=1e-6)


def test_a_short_real_run_learns(tmp_path):
    changes = {"total_steps": 200_000, "snapshot_every": 200_000, "final_games": 2}
    run = coin_training.train("tactical-6x6", tmp_path, overrides=changes, progress_bar=False)
    assert coin_envs.evaluate("TacticalGame6x6-v0", run.folder, "random", games=1000).low > 0.85


def test_the_seed_and_the_written_config_fix_the_run_and_leave_global_generators_alone(tmp_path):
    before = np.random.get_state()[1].tolist(), torch.get_rng_state().tolist(), torch.get_num_threads()
    first = train(tmp_path / "a", seed=1)
    assert before == (np.random.get_state()[1].tolist(), torch.get_rng_state().tolist(), torch.get_num_threads())
    again = coin_training.train(first.folder / "config.toml", tmp_path / "b", progress_bar=False)
    assert (weights(first), first.score) == (weights(again), again.score)
    assert weights(first) != weights(train(tmp_path / "c", seed=2))


def test_a_run_on_the_cpu_seeds_no_gpu(tmp_path, monkeypatch):
    seeds = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeds.append)
    torch.manual_seed(7)
    train(tmp_path)
    assert seeds == [7]


@pytest.mark.parametrize(
    "changes",
    [
        {"kl_coef": 5.0},
        {"optimizer": "soap"},
        {"turn_cost": 0.5},
        {"final_turn_cost": 0.5},
        {"normalize_advantage": False},
        {"averaging": 1.0},
        {"plain_start": 0.5},
        {"plain_end": 0.5},
        {"luck_coef": 1.0},
        {"barrier_coef": 5.0},
        {"precision": "bfloat16"},
        {"league.both_seats": False},
        {"league.bots": ["search:4"]},
        {"observation": "present"},
        {"aux_observation": "present"},
        {"options.max_turns": 3},
    ],
    ids=str,
)
def test_settings_reach_the_training(tmp_path, changes):
    small = {"total_steps": 512, "league.latest": 0.5, "precision": "float32"}
    assert weights(train(tmp_path / "a", **small | changes)) != weights(train(tmp_path / "b", **small))


def test_no_run_is_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = train(None, total_steps=32), train(None, seed=1, total_steps=32)
    assert [first.folder, second.folder] == [Path("runs/which-coin"), Path("runs/which-coin-2")]
    kept = weights(first)
    with pytest.raises(FileExistsError, match="coin-train resume"):
        train(first.folder, seed=5)
    assert weights(first) == kept


def test_a_bad_opponent_is_refused_before_a_folder_is_made(tmp_path):
    with pytest.raises(ValueError, match="gredy"):
        train(tmp_path / "run", **{"league.bots": ["gredy"]})
    assert not list(tmp_path.iterdir())


def test_callbacks_stop_a_run(tmp_path):
    class Stop(BaseCallback):
        def _on_step(self):
            return self.num_timesteps < 900

    seen = []
    pruned = train(tmp_path / "a", callback=lambda point: seen.append(point.steps) or point.steps < 1024)
    assert (seen, pruned.steps, pruned.finished) == ([512, 1024], 1024, False)
    assert train(tmp_path / "b", callback=Stop()).steps == 768
    assert train(tmp_path / "c", callback=at_each_step(lambda locals: False)).steps == 0


@pytest.mark.parametrize("name", ["run-v1", "run-v2"])
def test_a_stored_run_folder_plays_and_resumes(tmp_path, name):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / name, tmp_path / "run")
    assert coin_envs.load_agent(folder, "WhichCoinMini-v0").network.action_count == 11
    run = coin_training.resume(folder, progress_bar=False)
    curve = json.loads((folder / "run.json").read_text())["curve"]
    assert (run.finished, [point["steps"] for point in curve]) == (True, [256, 512])


def test_the_command_prints_the_score_and_a_line_that_loads_the_agent(tmp_path, capsys):
    flags = ["--out", tmp_path / "my run", *TINY_FLAGS, "--set", "options.max_turns=50"]
    printed = output_of(capsys, "run", "Which-Coin", *flags, main=cli.main)
    assert re.search(r"Score against greedy: .* Random play scores 0\.\d\d\.", printed)
    assert eval(printed.split("Load it with: ")[1]).unwrapped.stepper.game.max_turns == 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "which-coins"], "did you mean 'which-coin'"),
        (["run", "which-coin", "--set", "total_step=1"], "did you mean 'total_steps'"),
        (["run", "which-coin", "--seed", "-1"], "seed"),
        (["run", "which-coin", "--seeds", "4-1"], "--seeds"),
        (["resume", "nowhere"], "not a run folder"),
        (["exploit", "chess", "greedy"], "WhichCoin-v0"),
        (["exploit", "whichcoin-v0", "gredy"], "did you mean 'greedy'"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status = run_command(*arguments, main=cli.main)
    assert message in status
    assert "\n" not in status
    assert not list(tmp_path.iterdir())


def always_swapping(folder):
    """The champion, but for one bias: the same play, with every null a swap."""
    id = "WhichCoin-v0"
    agent, swap = coin_envs.load_agent("champion", id), coin_envs.describe(id).action("swap")
    network = agent.network
    *hidden, (weight, bias) = network.policy
    planted = Mlp.of(
        network.trunk, [*hidden, Dense(weight, bias + 100 * (np.arange(len(bias)) == swap))], network.value, "relu"
    )
    return NetworkAgent.trained_on(agent.game, planted, "swapper").save(folder / "swapper.safetensors")


def test_the_best_response_finds_a_planted_weakness(tmp_path):
    swapper, response = always_swapping(tmp_path), tmp_path / "response.safetensors"
    # A copy of grandmaster would win without finding the weakness.
    from_scratch = {"layers": [128, 128]}
    result = coin_training.exploit("WhichCoin-v0", swapper, 6_000_000, 0, from_scratch, response, progress_bar=False)
    assert result.low > 0.5
    assert "lower bound" in result.note
    # It is the swap that it feeds on, and not the play that the two agents share.
    assert coin_envs.evaluate("WhichCoin-v0", response, "champion", games=20_000).high < 0.5


def test_the_exploit_command_says_that_it_is_a_lower_bound(capsys):
    arguments = ["exploit", "whichcoin-v0", "greedy", "--steps", "512", "--games", "20", *TINY_FLAGS]
    assert "lower bound" in output_of(capsys, *arguments, main=cli.main)
    result = json.loads(output_of(capsys, *arguments, "--json", main=cli.main))
    assert (result["steps"], result["games"], result["lower_bound"]) == (512, 20, True)


def test_seeds_on_a_cluster_that_loses_a_worker_equal_a_local_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    local = coin_training.train_seeds("which-coin", range(3), "local", TINY, jobs=1, progress_bar=False)
    with local_cluster(tmp_path / "workers", threads=4) as cluster:

        def kill_midway():
            while not cluster.client.processing().get(cluster.client.cluster.workers[0].worker_address):
                time.sleep(0.05)
            cluster.kill_worker()

        threading.Thread(target=kill_midway, daemon=True).start()
        remote = coin_training.train_seeds("which-coin", range(3), "remote", TINY, scheduler=cluster.address)
        assert cluster.killed
    assert [weights(run) for run in remote.runs] == [weights(run) for run in local.runs]
    assert (remote.score, remote.low, remote.high) == (local.score, local.low, local.high)
    assert local.score == pytest.approx(np.mean([run.score for run in local.runs]))
    assert json.loads(Path("remote/seeds.json").read_text()) == json.loads(Path("local/seeds.json").read_text())
    assert json.loads(Path("local/seeds.json").read_text()).keys() == json.loads(SEEDS_V1.read_text()).keys()


def test_the_best_response_that_is_kept_plays_as_it_was_scored(tmp_path):
    out = tmp_path / "response.safetensors"
    result = coin_training.exploit(
        "WhichCoin-v0", "random", None, 0, TINY | {"final_games": 2000}, out, progress_bar=False
    )
    again = coin_envs.evaluate("WhichCoin-v0", out, "random", games=2000)
    assert result.deterministic and not again.agents[0]["sampled"]
    assert again.score == pytest.approx(result.score, abs=0.05)


@pytest.mark.parametrize(("out", "cause"), [("response.zip", "safetensors"), ("file/response", "this is a file")])
def test_a_best_response_that_could_not_be_kept_is_not_trained(tmp_path, out, cause):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=cause):
        coin_training.exploit("WhichCoin-v0", "random", steps=10**12, out=tmp_path / out)


def test_the_learner_of_a_best_response_has_its_own_observation_and_starts_from_the_grandmaster(tmp_path):
    id, out, short = (
        "TacticalGame6x6-v0",
        tmp_path / "response",
        {"n_envs": 8, "final_games": 2, "observation": "planes"},
    )
    result = coin_training.exploit(id, lambda obs, mask: mask.argmax(), 16, 0, short, out, progress_bar=False)
    assert (result.start, result.agent["observation"]) == ("grandmaster", "planes")
    assert (coin_envs.load_agent(out, id).kind, coin_envs.load_agent(out, id).observation) == ("entities", "coins")


def test_in_fog_two_learners_try_unless_one_is_asked_for(capsys):
    for changes, learners in (({}, 2), ({"init": "grandmaster"}, 1)):
        short = {"n_envs": 64, "final_games": 2, "threads": 1, "options.max_turns": 1}
        with pytest.warns(UserWarning, match="was trained on"):
            coin_training.exploit("TacticalGameFog-v0", "champion", 2048, 0, short | changes)
        assert capsys.readouterr().err.count("2,048 of 2,048 steps") == learners


def test_an_agent_without_masks_can_be_exploited():
    class Maskless:
        def predict(self, observation):
            return 0, None

    result = coin_training.exploit("WhichCoin-v0", Maskless(), 64, overrides=TINY, progress_bar=False)
    assert result.options["illegal"] == "random"
    assert result.wins < result.games


def test_a_zip_in_another_mode_can_be_exploited_and_played(tmp_path):
    zip_file = train(tmp_path / "run", observation="present").folder / "model.zip"
    mode = {"observation": "present"}
    result = coin_training.exploit("WhichCoin-v0", zip_file, overrides=TINY | mode, progress_bar=False)
    assert result.agent["observation"] == "present"
    assert Menu("WhichCoin-v0", [zip_file], mode).offers["WhichCoin-v0"].default_opponent == str(zip_file)


@pytest.mark.parametrize(("answer", "finished"), [(np.False_, False), (np.True_, True), (None, True)])
def test_numpys_false_stops_a_run_too(tmp_path, answer, finished):
    assert train(tmp_path / "run", callback=lambda point: answer).finished == finished


def test_a_tilde_means_home_in_every_path(tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("~/run")
    train("~/again", "~/run/config.toml")
    coin_training.resume("~/run", progress_bar=False)
    coin_training.save_agent("~/run", "~/agent.safetensors", "WhichCoin-v0")
    coin_envs.evaluate("WhichCoin-v0", "~/agent.safetensors", "random", games=2, record="~/records")
    coin_envs.RecordGames(gym.make("WhichCoin-v0"), "~/games")
    assert list(tmp_path.iterdir()) == [home]
    assert {path.stem for path in home.iterdir()} == {"run", "again", "agent", "records", "games"}
