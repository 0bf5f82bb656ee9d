"""Seeded damage, for fuzzing the readers of agents."""

import warnings

import gymnasium as gym

ODD_VALUES = [None, True, -1, 0, 2**70, 1.5, float("nan"), float("inf"), "", "\x1b[2J", [], [[]], [1e400], {}, {"a": 1}]


def damaged_bytes(data, rng):
    """Truncate the data or change a few bytes, most often near the ends, where the headers are."""
    if rng.random() < 0.2:
        return data[: rng.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        changed[rng.choice([rng.randrange(len(data)), rng.randrange(900), -rng.randrange(900)])] = rng.randrange(256)
    return bytes(changed)


def damaged_json(value, rng):
    """Return a copy in which one part, at any depth, is left out or replaced."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    changed, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del changed[key]
    else:
        changed[key] = damaged_json(value[key], rng)
    return changed


def loads_or_is_refused(path, id):
    """Whether the agent loads, in which case it must play; a refusal must be one clean line that names the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gym.make(id, opponent=path, first=1)
    except ValueError as error:
        assert path.name in str(error) and str(error).isprintable(), repr(error)
        return False
    assert env.reset(seed=0)[0] in env.observation_space
    return True
