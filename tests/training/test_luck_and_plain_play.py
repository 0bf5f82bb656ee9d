"""`luck_coef` and `plain_end`, which make a run's values less noisy and then true."""

import pytest
from tiny_runs import train

import coin_envs
import coin_training


@pytest.mark.parametrize("id", [id for id in coin_envs.IDS if id.startswith("Tactical")])
def test_subtracting_the_luck_removes_most_of_the_value_targets_variance(tmp_path, id):
    changes = {"id": id, "init": "grandmaster", "learning_rate": 1e-9, "league.latest": 1.0, "n_steps": 64}
    changes |= {"total_steps": 4096, "snapshot_every": 4096, "eval_games": 2, "final_games": 2, "layers": [64, 128]}
    with_luck, without_luck = (
        train(tmp_path / str(coef), "tactical-entities", luck_coef=coef, **changes).curve[-1].losses["value_loss"]
        for coef in (0.0, 1.0)
    )
    assert without_luck < with_luck / 2


@pytest.mark.parametrize("preset", ["which-coin-lstm", "WhichCoin-v0", "TacticalGame6x6-v0"])
def test_the_luck_is_zero_sum_and_has_a_mean_of_zero(tmp_path, preset):
    """The three presets take it from values with a memory, from the observation, and from values without one."""

    class Watched(coin_training.PPOLearner):
        def prepare(self, rollout):
            assert not rollout.rewards.sum(2).any()
            rewards.append(rollout.rewards[..., 0])

    def rewards_with(luck_coef):
        changes = {"turn_cost": 0.0, "final_turn_cost": 0.0, "unfinished_penalty": 0.0, "n_envs": 256, "n_steps": 64}
        changes |= {"total_steps": 256 * 64, "batch_size": 4096, "league.latest": 1.0, "luck_coef": luck_coef}
        train(tmp_path / str(luck_coef), preset, algorithm=Watched, **changes)
        return rewards.pop()

    rewards = []
    luck = (rewards_with(0.0) - rewards_with(1.0)).flatten()
    assert (luck != 0).sum() > 200
    assert abs(luck.mean()) < 4 * luck.std() / len(luck) ** 0.5


def test_a_plain_end_changes_only_the_end(tmp_path):
    def snapshots(run):
        return [path.read_bytes() for path in sorted((run.folder / "snapshots").iterdir())]

    usual, plain = train(tmp_path / "usual"), train(tmp_path / "plain", plain_end=0.5)
    assert [a == b for a, b in zip(snapshots(usual), snapshots(plain), strict=True)] == [True, True, False, False]


def test_games_against_an_exploiter_carry_no_costs(tmp_path):
    """No game can be won in two turns, so each ends with the penalty unless it is waived."""

    class Watched(coin_training.PPOLearner):
        def prepare(self, rollout):
            final_rewards = rollout.rewards[rollout.ends]
            free_shares[len(self.context.league.exploiters)].append(float((final_rewards == 0).float().mean()))

    free_shares = {0: [], 1: []}
    league = {"latest": 0.0, "bots": ["random"], "reserved": 1.0, "priority": 0.0}
    league |= {"exploiters": 1, "exploiter_steps": 64}
    options = {"max_turns": 2, "setup": "random"}
    changes = {"unfinished_penalty": 0.5, "n_steps": 32, "total_steps": 4096}
    train(tmp_path, "tactical", algorithm=Watched, league=league, options=options, **changes)
    assert set(free_shares[0]) == {0} and 0.35 < free_shares[1][-1] < 0.65
