"""Resident memory over 10M env steps and 1,000 swaps of opponent, as a ratio to that after the first tenth."""

import gymnasium as gym
import psutil

import coin_envs
from coin_envs.commands.console import print_table

ENVS, SWAPS, STEPS_PER_SWAP, READINGS = 1000, 1000, 10, 10


def readings(id: str) -> list[float]:
    pool = coin_envs.OpponentPool(["greedy"], max_size=20)
    env, sizes = gym.make_vec(id, ENVS, opponent=pool), []
    player = coin_envs.load_agent("random", id, seed=0)
    observations, info = env.reset(seed=0)
    for swap in range(1, SWAPS + 1):
        pool.add(coin_envs.load_agent("champion", id), name=f"copy {swap}")  # Read anew, so with arrays of its own
        for _ in range(STEPS_PER_SWAP):
            observations, *_, info = env.step(player.predict(observations, action_masks=info["action_mask"])[0])
        if swap % (SWAPS // READINGS) == 0:
            sizes.append(psutil.Process().memory_info().rss / 2**20)
    return sizes


def main() -> None:
    rows = [("Id", *(f"{step}M" for step in range(1, READINGS + 1)), "Last / first")]
    for id in ("WhichCoin-v0", "TacticalGameFog-v0"):
        sizes = readings(id)
        rows.append((id, *(f"{size:.0f} MB" for size in sizes), f"{sizes[-1] / sizes[0]:.2f}"))
    print_table(rows)


if __name__ == "__main__":
    main()
