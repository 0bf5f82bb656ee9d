"""The defaults and limits of evaluation. They have their own module so that `--help` need not import Numba."""

DEFAULT_GAMES = 1000
DEFAULT_MAX_SNAPSHOTS = 30
DEFAULT_RESPONSE_GAMES = 500
DEFAULT_ROLLOUTS = 1024

MAX_ROLLOUTS = 100_000
MAX_GAMES = 10_000_000
MAX_BEST_OF = 99
MAX_AGENTS = 100
MAX_DATASET_BYTES = 2 * 2**30
