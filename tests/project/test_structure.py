"""The tree's own rules: which way imports point, who may name a game, and what the base package loads."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import coin_envs
import coin_training

ROOTS = {package.__name__: Path(package.__file__).parent for package in (coin_envs, coin_training)}
TREES = {
    ".".join((name, *path.relative_to(root).with_suffix("").parts)): ast.parse(path.read_text(encoding="utf-8"))
    for name, root in ROOTS.items()
    for path in root.rglob("*.py")
}
# A folder imports only from those before it.
LAYERS = [
    "utils",
    "core",
    "rendering",
    "games",
    "agents",
    "envs",
    "records",
    "openspiel",
    "evaluation",
    "play",
    "commands",
]


def imports(module, nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (f"{base}.{alias.name}" if f"{base}.{alias.name}" in TREES else base for alias in node.names)


def folder(module):
    return module.split(".")[1] if module.startswith("coin_envs.") else None


def test_imports_point_one_way():
    TopologicalSorter({module: set(imports(module, tree.body)) for module, tree in TREES.items()}).prepare()
    backwards = [
        (module, imported)
        for module, tree in TREES.items()
        for imported in imports(module, ast.walk(tree))
        if (folder(module) and imported.startswith("coin_training"))
        or (folder(module) in LAYERS and folder(imported) in LAYERS[LAYERS.index(folder(module)) + 1 :])
    ]
    assert not backwards


def test_only_the_registry_and_the_games_name_a_game():
    """In code, that is. Docstrings may give examples."""
    named = []
    for module, tree in TREES.items():
        if folder(module) not in ("games", "registry"):
            docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
            words = [*imports(module, ast.walk(tree)), *map(str, texts)]
            named += [(module, word) for word in words if re.search(r"(?i)which.?coin|tactical|\.games\b", word)]
    assert not named


def test_playing_a_saved_agent_loads_no_heavy_library():
    fixture = Path(__file__).parents[1] / "fixtures" / "agent-v1.safetensors"
    program = f"""
import sys, gymnasium, coin_envs
assert "numba" not in sys.modules
for name in coin_envs.__all__:
    getattr(coin_envs, name)
gymnasium.make("WhichCoinMini-v0", opponent={str(fixture)!r}, first=1).reset()
print(sorted({{"torch", "stable_baselines3", "coin_training", "matplotlib", "starlette"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"
