"""Scores each id's built-in agents against `greedy`, and measures the time that `search` takes for a decision."""

import argparse
import time

import numpy as np

import coin_envs
from coin_envs.commands.console import count
from coin_envs.core.game_batch import GameBatch

AGENTS = ("random", "greedy", "cautious", "search:25", "search", "champion", "grandmaster")
TIMED_GAMES = 10


def shown(result) -> str:
    return f"{result.score:.3f} ± {max(result.high - result.score, result.score - result.low):.3f}"


def search_times(id: str) -> list[float]:
    """Return the CPU time, in milliseconds, of each decision that `search` makes in some games against `greedy`."""
    search, greedy = (coin_envs.load_agent(name, id) for name in ("search", "greedy"))
    games = GameBatch(search.game, 1)
    times = []
    games.seed(games.rows, [0])
    for _ in range(TIMED_GAMES):
        games.deal(games.rows)
        while (seat := int(games.status["actor"][0])) >= 0:
            start = time.process_time()
            (search, greedy)[seat].play(games, games.rows, seat, limit=1)
            if seat == 0:
                times.append(1000 * (time.process_time() - start))
    return times[1:]  # The first decision also loads the compiled code, so it is left out.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=coin_envs.IDS)
    parser.add_argument("--games", type=count, default=20_000)
    parser.add_argument("--search-games", type=count, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    print("| Id |", *(f"`{name}` |" for name in AGENTS), "`search`, ms a decision: mean, most |")
    print("|---|" + "--:|" * (len(AGENTS) + 1))
    for id in arguments.ids:
        games = [arguments.search_games if "search" in name else arguments.games for name in AGENTS]
        results = [
            coin_envs.evaluate(id, name, "greedy", number, jobs=arguments.jobs)
            for name, number in zip(AGENTS, games, strict=True)
        ]
        times = search_times(id)
        cells = (f"{shown(result)} |" for result in results)
        print(f"| `{id}` |", *cells, f"{np.mean(times):.1f}, {max(times):.0f} |", flush=True)


if __name__ == "__main__":
    main()
