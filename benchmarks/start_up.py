"""The time from `import coin_envs` to the first step, with nothing compiled and then from the cache."""

import os
import statistics
import subprocess
import sys
import tempfile

from coin_envs.commands.console import print_table

PROGRAM = """
import sys, time
start = time.perf_counter()
import coin_envs, gymnasium
env = gymnasium.make(sys.argv[1])
env.step(env.action_space.sample(env.reset(seed=0)[1].get("action_mask")))
print(time.perf_counter() - start)
"""
WARM_STARTS = 5


def main() -> None:
    rows = [("Id", "Cold, s", "Warm, s")]
    for id in ("WhichCoin-v0", "TacticalGame-v0", "CartPole-v1"):
        with tempfile.TemporaryDirectory() as cache:
            command, environment = [sys.executable, "-c", PROGRAM, id], os.environ | {"NUMBA_CACHE_DIR": cache}
            cold, *warm = (float(subprocess.check_output(command, env=environment)) for _ in range(1 + WARM_STARTS))
        rows.append((id, f"{cold:.2f}", f"{statistics.median(warm):.2f}"))
    print_table(rows)


if __name__ == "__main__":
    main()
