"""The reference page's tables, from the code. Run as a program, it writes them into the page."""

import importlib
import inspect
from pathlib import Path

PACKAGES = ("coin_envs", "coin_training", "coin_envs.openspiel")
PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
CONSTANTS = {"IDS": "The ids that come with the package.", "__version__": "The package's version."}
NEVER_MADE_BY_USERS = (
    "Agent",
    "AgentError",
    "Batch",
    "Context",
    "Minibatch",
    "Network",
    "Policy",
    "Rollout",
    "Run",
    "Step",
    "View",
)


def public(package):
    module = importlib.import_module(package)
    return {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}


def is_ours(value):
    return callable(value) and getattr(value, "__module__", "").startswith("coin_")


def parameters(value):
    """List the parameters, or return None for a class that users never construct."""
    if value.__name__ in NEVER_MADE_BY_USERS:
        return None
    return [each for each in inspect.signature(value).parameters.values() if each.name not in ("self", "cls")]


def table(package):
    rows = ["| Name | Does |", "|---|---|"]
    for name, value in public(package).items():
        listed = parameters(value) if is_ours(value) else None
        if listed is not None:
            stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
            name += f"({', '.join(stars.get(each.kind, '') + each.name for each in listed)})"
        summary = CONSTANTS.get(name) or " ".join(inspect.getdoc(value).partition("\n\n")[0].split())
        rows.append(f"| `{name}` | {summary} |")
    return "\n".join(rows)


def tables():
    return "\n".join(f"## `{package}`\n\n{table(package)}\n" for package in PACKAGES)


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition("## ")[0] + tables())
