"""`algorithm = "bayes"`: its torch networks agree with the compiled ones, it learns, it resumes, and it exploits."""

import numpy as np
import pytest
import torch

import coin_envs
import coin_training
from coin_envs.agents.networks.bayes import public_beliefs
from coin_envs.games.which_coin.bayes import forward
from coin_training.learners.bayes.networks import Architecture, Batch, BayesNetworks

ID, MINI = "WhichCoin-v0", "WhichCoinMini-v0"
QUICK = {"threads": 1, "eval_games": 20, "final_games": 20, "n_envs": 16, "total_steps": 64, "snapshot_every": 32}


def train(out, callback=None, **changes):
    return coin_training.train("which-coin-mini-bayes", out, 0, QUICK | changes, callback, progress_bar=False)


@pytest.mark.property
@pytest.mark.parametrize("id", [ID, MINI])
def test_the_compiled_networks_and_their_targets_agree_with_torch(id):
    beliefs, rng = public_beliefs(id), np.random.default_rng(0)
    networks = BayesNetworks(beliefs.sizes, Architecture(128, 1, 64, 1)).requires_grad_(False)
    for parameter in networks.parameters():
        parameter += torch.from_numpy(rng.normal(0, 0.01, parameter.shape))
    compiled, games = beliefs.networks(networks.tensors()), beliefs.new_games(6, False, rng)
    for _ in range(12):
        plan, parameters, rules, work, _ = compiled._arrays()
        work["children"][0] = games["belief"]
        forward.run_value(plan[0], parameters, rules[0], work[0], len(games), 0)
        counts = games["belief"]["world_count"]
        values = np.concatenate([row[:count] for row, count in zip(work["child_values"][0], counts, strict=True)])
        batch = Batch.of(compiled.play_turn(games, 0.5, rng))
        assert np.allclose(networks.value(batch).clamp(-1, 1), values, atol=1e-4)

        # The worlds' targets come from the compiled policy, and must average to what torch's policy expects.
        types, worlds, outputs = batch.types, batch.worlds, networks.policy(batch)
        rolls = beliefs.sizes.rolls
        probabilities = (outputs.logits + types["logit_offsets"][:, :rolls]).softmax(dim=-1)
        expected = (probabilities * types["options"][:, :rolls]).sum(dim=-1).mean(dim=-1)
        averaged = torch.zeros_like(expected).index_add_(0, worlds["type"], worlds["share_of_type"] * worlds["value"])
        assert np.allclose(averaged, expected, atol=1e-4)
        pairs = beliefs.sizes.pairs
        after_swaps = torch.lerp(*types["swaps"][:, :pairs].unbind(dim=-1), outputs.swap_logits.sigmoid())
        picks = (types["findings"][:, :pairs] * after_swaps).sum(dim=-1)
        assert np.allclose(picks, types["options"][:, 0, :pairs], atol=1e-4)


def test_a_short_run_on_mini_gives_away_far_less_than_greedy(tmp_path):
    run = train(tmp_path, total_steps=12_800, snapshot_every=12_800, n_envs=64, learning_rate=5e-3)
    assert coin_envs.exploitability(MINI, run.folder).exploitability < 0.033  # Half of greedy's.


def test_a_seed_fixes_the_run_and_a_stopped_run_resumes(tmp_path):
    runs = [train(tmp_path / name) for name in "ab"]
    assert len({coin_envs.load_agent(run.folder, MINI).digest for run in runs}) == 1

    stopped = train(tmp_path / "c", lambda point: False)
    halfway = coin_envs.load_agent(stopped.folder, MINI)
    resumed = coin_training.resume(stopped.folder, progress_bar=False)
    final = coin_envs.load_agent(resumed.folder, MINI)
    assert (stopped.steps, resumed.steps) == (32, 64) and (tmp_path / "c" / "learning-curve.png").is_file()
    change = max(np.abs(final.tensors[name] - tensor).max() for name, tensor in halfway.tensors.items())
    assert 0 < change < 0.01


def test_init_continues_from_an_agent_of_the_same_sizes(tmp_path):
    first = train(tmp_path / "a", seed=1)
    second = train(tmp_path / "b", init=first.folder, learning_rate=1e-9)
    before, after = (coin_envs.load_agent(run.folder, MINI).tensors for run in (first, second))
    assert all(np.allclose(before[name], after[name], atol=1e-6) for name in before)
    with pytest.raises(ValueError, match=r"set learner\.value_token_width=64, .*learner\.policy_width=128"):
        train(tmp_path / "c", init=first.folder, learner={"policy_width": 64})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observation": "belief"}, "needs observation='present'"),
        ({"id": "TacticalGame-v0", "observation": "coins"}, "has no public beliefs"),
        ({"init": "champion", "observation": "present"}, "can only start from a bayes agent"),
        ({"learner.policy_width": 100}, "policy_width"),
    ],
)
def test_a_config_that_it_cant_train_is_refused_before_any_file_is_made(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


def test_the_learned_best_response_finds_most_of_the_exact_exploitability(tmp_path):
    weak = train(tmp_path / "weak").folder
    changes = {"threads": 1, "n_envs": 32, "learning_rate": 5e-3, "final_games": 6000}
    out = tmp_path / "response.safetensors"
    result = coin_training.exploit(MINI, weak, 3200, overrides=changes, out=out, progress_bar=False)
    exact = coin_envs.exploitability(MINI, weak).score
    assert 0.5 + 0.7 * (exact - 0.5) < result.score and result.low < exact
    response, target = (coin_envs.load_agent(spec, MINI) for spec in (out, weak))
    assert response.kind == "bayes_response"
    assert np.array_equal(response.tensors["policy.head.weight"], target.tensors["policy.head.weight"])


def test_exploit_trains_ppo_against_bayes_on_request_and_no_bayes_learner_against_others():
    changes = {"algorithm": "ppo", "n_envs": 8, "n_steps": 4, "batch_size": 32, "final_games": 4}
    assert coin_training.exploit(ID, "bayes", 32, overrides=changes, progress_bar=False).start == "grandmaster"
    with pytest.raises(ValueError, match="can only exploit a bayes agent, and 'greedy' is not one"):
        coin_training.exploit(ID, "greedy", 32, overrides={"algorithm": "bayes"}, progress_bar=False)
    with pytest.raises(ValueError, match="leave out init"):
        coin_training.exploit(ID, "bayes", 32, overrides={"init": "bayes"}, progress_bar=False)
