"""Writes the fixtures of a release: `python tests/support/make_release.py tests/fixtures/release-N`.

Run it once, on the released commit, and never again for that release. Its files stand for those that users have stored.
"""

import contextlib
import dataclasses
import functools
import inspect
import json
import pickle
import re
import shutil
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import released
import released_models
import torch
from released import MINI
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import coin_envs
import coin_training

ROOT = Path(__file__).resolve().parents[2]
FOG = "TacticalGameFog-v0"
KINDS = ("mlp", "lstm", "entities")
TINY = {
    "total_steps": 768,
    "snapshot_every": 256,
    "n_envs": 32,
    "n_steps": 8,
    "batch_size": 128,
    "layers": [3],
    "learning_rate": 0.05,
    "precision": "float32",
    "eval_games": 20,
    "final_games": 40,
}
RUNS = {
    "mlp": {},
    "lstm": {"network": "lstm", "layers": [2, 2], "observation": "present", "aux_observation": "belief"},
    "entities": {"network": "entities", "layers": [2, 2], "observation": "clues", "leak_cost": 0.1, "averaging": 0.0},
    "exploiters": {
        "init": "runs/mlp",
        "eval_opponent": "runs/mlp",
        "league.agents": ["runs/lstm", "search:2"],
        "league.exploiters": 2,
        "league.exploiter_steps": 256,
    },
    "exact": {"algorithm": "exact", "observation": "history", "options.max_turns": 2, "averaging": 0.0},
    "mmd": {"learner.magnet_rate": 0.5},
    "nfsp": {"learner.replay_size": 100, "learner.reservoir_size": 50},
    "psro": {"learner.oracle_steps": 200, "learner.payoff_deals": 8},
    "staged": {},
    "bayes": {
        "total_steps": 24,
        "snapshot_every": 8,
        "n_envs": 8,
        "learning_rate": 1e-3,
        "averaging": 0.0,
        "learner.value_token_width": 64,
        "learner.value_depth": 0,
        "learner.policy_width": 64,
        "learner.policy_depth": 0,
    },
}
CONFIGS = {name: f"which-coin-mini-{name}" for name in ("mmd", "nfsp", "psro", "bayes")} | {"staged": "staged.toml"}


def words_in_the_docs():
    """The words of all the code in the docs and the examples. A name that is not among them is private."""
    pages = "\n".join(
        path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if path.stem != "contributing"
    )
    code = re.findall(r"```.*?```|`[^`]+`", pages, re.DOTALL) + [
        path.read_text() for path in ROOT.glob("examples/*.py")
    ]
    return set(re.findall(r"\w+", " ".join(code)))


# These objects have private members whose names the docs use for other things, so their public ones are listed.
_GAME = (
    "configure defaults die entity_features fill_rules layout_of modes opening_steps own_reasons script script_keys"
    " secrets steps_per_turn action_count"
)
DOCUMENTED = {
    "env": "action_masks set_opponent state state_space reset step render",
    "vector env": "action_masks reset step",
    "pool": "add names max_size",
    "network": "decide predict probabilities value observation memory_size save name",
    "random": "decide predict probabilities observation memory_size",
    "coin_envs.OpponentPool": "add names",
    "coin_envs.TextAgent": "",
    "coin_envs.games.toolkit.Game": _GAME,
    "coin_envs.games.toolkit.SimpleGame": f"{_GAME} action_names text picture",
    "coin_envs.games.toolkit.GameFunctions": "",
    "coin_envs.games.tactical.Tactical": f"{_GAME} title size",
    "coin_envs.games.tactical.Tactical6x6": "title size",
    "coin_envs.games.tactical.TacticalFog": "title size",
    "coin_envs.games.which_coin.WhichCoin": f"{_GAME} title",
    "coin_envs.games.which_coin.WhichCoinMini": "title",
    "view": "seat legal_actions action_mask observation observe rng sample",
    "sampled game": "seat done legal_actions step observe reward clone",
    "entity features": "observation entities entity_size board_size action_size terms unit",
}


def public_members(owner, value):
    if owner in DOCUMENTED:
        return DOCUMENTED[owner].split()
    classes = (value if inspect.isclass(value) else type(value)).__mro__
    names = {name for each in classes if each.__module__.startswith("coin_") for name in vars(each)}
    names |= set(getattr(value, "__dict__", ()))
    return sorted(name for name in names if not name.startswith("_") and hasattr(value, name))


def with_large_weights(module):
    """New weights give nearly even probabilities, in which a wrong layer would not show."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.8)
    return module


def new_model(algorithm=MaskablePPO, policy="MlpPolicy", wrapper=lambda env: env, **policy_kwargs):
    if policy == "MlpLstmPolicy":
        policy_kwargs["lstm_hidden_size"] = 2
    env = wrapper(coin_training.make_vec_env(MINI, 2, seed=0))
    model = algorithm(policy, env, n_steps=8, batch_size=8, seed=0, policy_kwargs={"net_arch": [3], **policy_kwargs})
    with_large_weights(model.policy)
    return model


def new_module(inputs):
    layers = torch.nn.Linear(inputs, 3), torch.nn.Tanh(), torch.nn.Linear(3, coin_envs.describe(MINI).action_count)
    return with_large_weights(torch.nn.Sequential(*layers))


def normalised(env):
    env = VecNormalize(env)
    env.reset()
    return env


class SaveOnce(BaseCallback):
    def _on_step(self):
        if self.n_calls == 10:
            self.model.save("callback.zip")
        return self.n_calls < 10


def is_before(steps, point):
    return point.steps < steps


def write_runs():
    """Each run stops at its second snapshot of three, so that there is something to resume."""
    Path("staged.toml").write_text('base = "which-coin-mini"\nprevious_stage = "which-coin-mini"\n')
    for name, changes in RUNS.items():
        keys = TINY | changes
        stop = functools.partial(is_before, 2 * keys["snapshot_every"])
        config = CONFIGS.get(name, "which-coin-mini")
        run = coin_training.train(config, f"runs/{name}", 0, keys, stop, progress_bar=False)
        assert not run.finished, name
    Path("staged.toml").unlink()
    # A `bayes` snapshot is large, and a resumed run needs only the last.
    min(Path("runs/bayes/snapshots").iterdir()).unlink()
    coin_training.train("which-coin-mini", "stopped", 0, TINY, SaveOnce(), progress_bar=False)
    shutil.rmtree("stopped")
    one_snapshot = TINY | {"total_steps": 256, "layers": [1], "averaging": 0.0}
    coin_training.train_seeds("which-coin-mini", [0, 1], "seeds", one_snapshot, jobs=1, progress_bar=False)
    # Nothing reads these again, and TensorBoard's file names hold the name of the machine.
    for path in [*Path().rglob("learning-curve.png"), *Path().rglob(".lock")]:
        path.unlink()
    for path in list(Path().rglob("tensorboard")):
        shutil.rmtree(path)
    return [field.name for field in dataclasses.fields(run)]


def write_agents_and_pools():
    inputs = coin_envs.describe(MINI, observation="present").observation.shape[0]
    module = with_large_weights(released_models.Recurrent(inputs, coin_envs.describe(MINI).action_count))
    live = {
        "MaskablePPO": new_model(),
        "PPO": new_model(PPO),
        "normalised": new_model(wrapper=normalised),
        "stacked frames": new_model(wrapper=lambda env: VecFrameStack(normalised(env), 2)),
        "features extractor": new_model(features_extractor_class=released_models.Squares),
        "own distribution": new_model(policy=released_models.OwnDistribution),
        "own predict": new_model(policy=released_models.OwnPredict),
        "RecurrentPPO": new_model(RecurrentPPO, "MlpLstmPolicy"),
        "MaskableRecurrentPPO": new_model(coin_training.MaskableRecurrentPPO, "MlpLstmPolicy"),
    }
    live["MaskableRecurrentPPO"].save("recurrent.zip")
    coin_envs.save_agent(live["normalised"], "normalised.safetensors", MINI)
    coin_envs.save_agent(live["features extractor"], "plain.onnx", MINI)
    coin_envs.save_agent(module, "memory.onnx", MINI)

    files = ["normalised.safetensors", "plain.onnx", "memory.onnx", "recurrent.zip", "callback.zip"]
    files += [f"runs/{kind}/{name}" for kind in KINDS for name in ("best.safetensors", "model.zip")]
    mixed = coin_envs.OpponentPool(["random", "search:2:runs/mlp", "runs/lstm", "plain.onnx"], weights=[0, 1, 2, 3])
    coin_envs.save_agent(mixed, "pool.safetensors", MINI)
    specs = [
        "pool.safetensors",
        "random",
        "greedy",
        "cautious",
        "search:3",
        "champion",
        "python:released:Restless",
        *files,
    ]
    guides = ("greedy", "runs/lstm", "memory.onnx", "python:released:Restless")
    members = {spec: spec for spec in [*specs, *(f"search:8:{guide}" for guide in guides)]} | live
    members |= {f"live {kind}": MaskablePPO.load(f"runs/{kind}/model.zip") for kind in KINDS}
    members |= {
        "torch Policy": module,
        "Policy": released.Restless(),
        "function": released.first_legal,
        "act": released.LastLegal(),
        "predict": released.FirstPrediction(),
        "loaded": coin_envs.load_agent("runs/entities", MINI, deterministic=True),
        "loaded bot": coin_envs.load_agent("cautious", MINI),
        "loaded search": coin_envs.load_agent("search:2", MINI),
        "loaded Policy": coin_envs.load_agent(released.Leaning(), MINI, observation="present", deterministic=True),
        "loaded module": coin_envs.load_agent(new_module(inputs), MINI, observation="present"),
        "loaded pool": coin_envs.load_agent(coin_envs.OpponentPool([released.Leaning(), "runs/mlp"]), MINI),
        "module": new_module(coin_envs.describe(MINI).observation.shape[0]),
        "pool": coin_envs.OpponentPool(["cautious", "runs/lstm", released.Leaning()], weights=[1, 2, 3]),
        "text": coin_envs.TextAgent(released.first_listed),
    }
    shutil.copy(ROOT / "tests" / "fixtures" / "agent-v2-entities.safetensors", "fog")
    tactical_members = {spec: spec for spec in ("cautious", "search:2", "fog", "search:4:fog")}

    # A pool that an env has used also holds the env's game, and a copy of each member that is bound to that game.
    pools = {}
    short_members = {"table": coin_envs.equilibrium(MINI, max_turns=1).agent}
    for name, id, options, chosen, is_used in (
        ("new-pool.pickle", MINI, {}, members | {"grandmaster": "grandmaster"}, False),
        ("used-pool.pickle", MINI, {}, members | {"bayes": "runs/bayes"}, True),
        ("tactical-pool.pickle", FOG, {}, tactical_members, True),
        ("short-pool.pickle", MINI, {"max_turns": 1}, short_members, True),
    ):
        pool = coin_envs.OpponentPool(["greedy"])
        for number, (member, spec) in enumerate(chosen.items()):
            pool.add(spec, name=member, weight=1 + number % 2 / 2)
        if is_used:
            released.pool_digests(pool, id, **options)
        Path(name).write_bytes(pickle.dumps(pool))
        digests = released.pool_digests(pickle.loads(Path(name).read_bytes()), id, **options)
        assert digests.keys() == set(pool.names), "a member was never drawn"
        # A later release may improve `grandmaster`, `bayes` and `search:N:AGENT`, so only their being there is held.
        may_improve = r"grandmaster|bayes|search:\d+:.+|pool\.safetensors"
        fixed = {member: digest for member, digest in digests.items() if not re.fullmatch(may_improve, member)}
        pools[name] = {"id": id, "options": options, "names": pool.names, "play": fixed}
    Path("fog").unlink()
    return {"agents": {name: released.agent_file(name) for name in files}, "pools": pools}


def write_record():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(
            coin_envs.evaluate(FOG, "greedy", "random", games=2, record=folder, max_turns=6).records[0], "record.json"
        )


def write_release():
    torch.manual_seed(0)
    run_fields = write_runs()
    write_record()
    env = gym.make(MINI, opponent="cautious", max_turns=3, first=1, illegal="raise", events=True, state_in_info=True)
    Path("loaded-agents.pickle").write_bytes(pickle.dumps(released.holding_loaded_agents()))
    Path("env-spec.json").write_text(env.spec.to_json())
    shown = words_in_the_docs()
    presets = sorted(path.stem for path in (ROOT / "configs").glob("*.toml") if path.stem != "secrets")
    promises = write_agents_and_pools() | {
        "names": {name: listed for name, listed in released.public_names().items() if name.split(".")[-1] in shown},
        "members": {
            owner: {name: released.member(owner, name) for name in public_members(owner, value) if name in shown}
            for owner, value in released.owners().items()
            if "." not in owner or owner.split(".")[-1] in shown
        },
        "flags": released.flags(),
        "presets": {preset: released.preset_kind(preset) for preset in presets},
        "ids": {id: released.options_and_modes(id) for id in coin_envs.IDS},
        "results": {name: result.to_dict() for name, result in released.results().items()},
        "games": {"spec": released.games_against(env)},
        "models": {
            str(path): released.model_actions(
                (coin_training.MaskableRecurrentPPO if path.name == "recurrent.zip" else MaskablePPO).load(path)
            )
            for path in sorted([*Path().glob("*.zip"), *(Path(f"runs/{kind}/model.zip") for kind in KINDS)])
        },
        "runs": {f"runs/{name}": [field for field in run_fields if field in shown] for name in RUNS},
    }
    for result in promises["results"].values():
        del result["version"]
    sections = (
        f" {json.dumps(section)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n }"
        for section, entries in promises.items()
    )
    Path("promises.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir()
    with contextlib.chdir(out):
        write_release()
