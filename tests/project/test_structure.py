"""The tree's own rules: which way imports point, who may name a game, and what the base package loads."""

import ast
import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import coin_envs
import coin_training

ROOTS = {package.__name__: Path(package.__file__).parent for package in (coin_envs, coin_training)}
TREES = {
    ".".join((name, *path.relative_to(root).with_suffix("").parts)): ast.parse(path.read_text(encoding="utf-8"))
    for name, root in ROOTS.items()
    for path in root.rglob("*.py")
}
# A module imports only from its own layer and those before it. The shapes are plain data, which the contract names.
LAYERS = [
    "version",
    "compat",
    "utils",
    "rendering.shapes",
    "core",
    "registry",
    "rendering",
    "games",
    "agents",
    "envs",
    "records",
    "openspiel",
    "evaluation",
    "play",
    "commands",
    "__init__",
]


def imports(module, nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for name in (f"{base}.{alias.name}" for alias in node.names):
                yield name if name in TREES or f"{name}.__init__" in TREES else base


def folder(module):
    return module.split(".")[1] if module.startswith("coin_envs.") else None


def layer(module):
    """Raises for a module that is in no layer."""
    name = module.removeprefix("coin_envs").removeprefix(".") or "__init__"
    return LAYERS.index(name if name in LAYERS else name.partition(".")[0])


def test_the_top_folders_hold_no_loose_module():
    assert [path.stem for path in ROOTS["coin_training"].glob("*.py")] == ["__init__"]
    loose = sorted(path.stem for path in ROOTS["coin_envs"].glob("*.py"))
    assert loose == ["__init__", "compat", "registry", "version"]


def run_time_nodes(node):
    """Walk a syntax tree, function bodies included, but not the blocks that only a type checker reads."""
    yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from run_time_nodes(child)


def check_for_circles(trees):
    """Raise CycleError, which lists the circle, if modules import each other at run time."""
    graph = {
        module: {name if name in trees else f"{name}.__init__" for name in imports(module, run_time_nodes(tree))}
        for module, tree in trees.items()
    }
    TopologicalSorter(graph).prepare()


def test_no_modules_import_each_other():
    check_for_circles(TREES)


@pytest.mark.parametrize("source", ["from .agents import bots", "def later():\n    from .agents.bots import BotAgent"])
def test_a_circle_is_noticed_inside_a_function_too(source):
    with pytest.raises(CycleError):
        check_for_circles(TREES | {"coin_envs.version": ast.parse(source)})


def test_imports_point_one_way():
    """Those inside functions and for type checking count too."""
    layers = {module: layer(module) for module in TREES if folder(module)}
    backwards = [
        (module, imported)
        for module in layers
        for imported in imports(module, ast.walk(TREES[module]))
        if imported.startswith("coin_training")
        or (imported.partition(".")[0] == "coin_envs" and layer(imported) > layers[module])
    ]
    assert not backwards
    assert set(layers.values()) == set(range(len(LAYERS)))


def test_the_trainer_uses_just_the_private_parts_that_the_docs_list():
    page = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text(encoding="utf-8")
    table = page.partition("| Private part |")[2].partition("\n\n")[0]
    parts = [f"{part}." for part in re.findall(r"`(coin_envs\.[\w.]+)`", table)]
    private = []
    for module, tree in TREES.items():
        for node in ast.walk(tree) if module.startswith("coin_training") else ():
            names = []
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                names = [f"{node.value.id}.{node.attr}"]
            ours = [name for name in names if name.startswith("coin_envs.")]
            private += [f"{name}." for name in ours if name.removeprefix("coin_envs.") not in coin_envs.__all__]
    assert [name for name in private if not name.startswith(tuple(parts))] == []
    assert [part for part in parts if not any(name.startswith(part) for name in private)] == []


def test_only_the_registry_and_the_games_name_a_game():
    """In code, that is: docstrings may give examples. `bayes` is only for Which Coin, and migrations name presets."""
    named = []
    for module, tree in TREES.items():
        if folder(module) not in ("games", "registry") and not re.search(r"\.(bayes|migrations)\b", module):
            docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
            words = [*imports(module, ast.walk(tree)), *map(str, texts)]
            named += [(module, word) for word in words if re.search(r"(?i)which.?coin|tactical|\.games\b", word)]
    assert not named


def test_coin_envs_names_no_module_of_the_trainer():
    """Messages may point to the trainer's public names, such as `coin_training.save_agent`."""
    named = [
        (module, found)
        for module, tree in TREES.items()
        if module.startswith("coin_envs")
        for found in re.findall(r"coin_training\.(\w+)", ast.unparse(tree))
        if found not in coin_training.__all__
    ]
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
