"""The compile cache never goes stale, is never needed, never runs a damaged file, and doesn't hide bounds checking."""

import errno
import importlib
import io
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from llvmlite import ir

import coin_envs
from coin_envs.core.jit import compile_cache, compiling
from coin_envs.core.jit.fingerprints import fingerprint
from coin_envs.core.position import Position
from coin_envs.games.toolkit import compiled
from coin_envs.registry import make_game

SOURCES = {
    "tiny_constants": "FACTOR = 2",
    "tiny_callee": """
import tiny_constants
from coin_envs.games.toolkit import compiled
OFFSET = 0
@compiled
def scaled(number):
    return tiny_constants.FACTOR * number + OFFSET + 0
""",
    "tiny_caller": """
from coin_envs.games.toolkit import compiled
from tiny_callee import scaled
@compiled
def answer(number):
    return scaled(number)
""",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def start(tmp_path, monkeypatch, cache):
    """Import a user's three modules as a new process would. Return `answer(10)`, and whether it was a cache hit."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def start(old="", new=""):
        for name, source in SOURCES.items():
            (tmp_path / f"{name}.py").write_text(source.replace(old, new))
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        function = importlib.import_module("tiny_caller").answer
        return function(10), bool(function.stats.cache_hits)

    return start


def test_an_edit_in_any_file_that_a_function_uses_compiles_it_again(start):
    assert [start(), start()] == [(20, False), (20, True)]
    assert start("FACTOR = 2", "FACTOR = 3") == (30, False)
    assert start("OFFSET = 0", "OFFSET = 1") == (21, False)
    assert start("+ 0", "+ 5") == (25, False)
    assert start("OFFSET = 0", "OFFSET = 0  # A comment changes no code") == (20, True)


HEADER = """
import enum, functools, sys, types, typing
import numba, numpy as np
from numba.extending import overload, register_jitable
from coin_envs.games.toolkit import compiled
"""
# Each is the definitions and the expression of a function, and the text that an edit replaces with the text after it.
FROZEN = {
    "an enum's member": ("class Rule(enum.IntEnum): GOAL = 1", "Rule.GOAL + 0", "= 1", "= 2"),
    "a global that is a member": ("GOAL = enum.Enum('Rule', {'GOAL': 1}).GOAL", "GOAL.value", ": 1", ": 2"),
    "an order of fields": ("class Rule(typing.NamedTuple): a: int; b: int", "Rule(1, 2).a", "a: int; b", "b: int; a"),
    "a named tuple's value": ("RULE = typing.NamedTuple('Rule', [('goal', int)])(1)", "RULE.goal", "(1)", "(2)"),
    "an array": ("TABLE = np.zeros(5000); TABLE[2500] = 1", "TABLE[2500]", "= 1", "= 2"),
    "a dtype": ("KIND = np.dtype('int8')", "KIND.type(200)", "int8", "int16"),
    "a Numba type": ("KIND = numba.int8", "KIND(200)", "int8", "int16"),
    "a module's own name": ("goal = types.ModuleType('goal'); goal.goal = 1", "goal.goal", "= 1", "= 2"),
    "a lazy module": (
        "lazy = types.ModuleType('lazy'); lazy.__getattr__ = types.SimpleNamespace(goal=1).__getattribute__",
        "lazy.goal", "=1", "=2",
    ),
    "a default": ("goal = compiled(lambda number=1: number)", "goal()", "=1", "=2"),
    "a parameter's name": ("less = compiled(lambda a, b: a - b)", "less(a=1, b=2)", "a, b: a - b", "b, a: b - a"),
    "one of two closures": (
        "make = lambda goal: compiled(lambda: goal)\nfirst, second = make(1), make(2)\nthird = first",
        "first() + second() + third()", "third = first", "third = second",
    ),
    "a decorator": (
        "def plus(f):\n inner = compiled(f)\n return functools.wraps(f)(lambda: inner() + 1)\n"
        "@compiled\n@plus\ndef goal(): return 0",
        "goal()", "+ 1", "+ 2",
    ),
    "an njit helper's constant": ("GOAL = 1\ngoal = numba.njit(lambda: GOAL)", "goal()", "= 1", "= 2"),
    "an njit helper's signature": ("goal = numba.njit('int8()')(lambda: 200)", "goal()", "int8", "int16"),
    "an njit helper's options": (
        "@numba.njit(locals={'number': numba.int8})\ndef goal():\n number = 200\n return number",
        "goal()", "int8", "int16",
    ),
    "a ufunc's signature": ("goal = numba.vectorize(['int8(int64)'])(lambda x: x)", "goal(200)", "int8", "int16"),
    "a jitable function": ("goal = register_jitable(lambda: 1)", "goal()", ": 1", ": 2"),
    "a class attribute in an overload": (
        "class Rule: GOAL = 1\ndef goal(): pass\n@overload(goal)\ndef _(): value = Rule.GOAL; return lambda: value",
        "goal()", "= 1", "= 2",
    ),
}  # fmt: skip


def run_cell(source, namespace):
    """Run source as a notebook would, and return the function `answer`."""
    exec(source, namespace)
    return namespace["answer"]


@pytest.mark.parametrize("kind", FROZEN)
def test_the_cache_follows_everything_that_numba_freezes(cache, kind):
    definitions, expression, old, new = FROZEN[kind]
    first, again, edited = (
        run_cell(f"{HEADER}\n{text}\nanswer = compiled(lambda: {expression})", {"__name__": "cell"})
        for text in (definitions, definitions, definitions.replace(old, new))
    )
    assert first() == again() != edited()
    assert again.stats.cache_hits


@pytest.mark.parametrize("decorator", ["compiled", "numba.njit"])
def test_a_callee_that_was_compiled_before_its_constant_changed_is_compiled_again(cache, decorator):
    namespace = {"__name__": "cell"}
    caller = "answer = compiled(lambda: goal())"
    assert run_cell(f"{HEADER}\nGOAL = 1\ngoal = {decorator}(lambda: GOAL)\n{caller}", namespace)() == 1
    assert run_cell(f"GOAL = 2\n{caller}", namespace)() == 2


def test_a_hash_stays_the_same_when_other_code_is_compiled():
    pointer = ir.IntType(24).as_pointer()
    before = fingerprint(lambda: pointer)
    str(pointer)  # Compiling prints LLVM's types, and they then keep that text.
    assert fingerprint(lambda: pointer) == before


def through(decorator, function):
    return decorator(lambda first, second: function(first, second))


@pytest.mark.parametrize("decorator", [compiled, numba.njit], ids=["compiled", "njit"])
@pytest.mark.parametrize(
    "callers",
    [(), (compiled,), (numba.njit,), (compiled, numba.njit), (compiled, numba.njit, compiling.compiled)],
    ids=lambda callers: "-".join(caller.__module__.rpartition(".")[2] for caller in callers) or "python",
)
def test_a_users_function_means_what_it_does_in_plain_numba_whoever_calls_it(decorator, callers):
    def meaning(bits, number):
        # Widening would change the first result, and a fused multiply-add the second.
        return ~np.full(1, bits)[0], number * number - 0.01 * (1 / (number * 10))

    own = decorator(meaning)
    function = own
    for caller in callers:
        if caller is compiling.compiled:  # The package's own functions would widen a narrow argument of their own.
            function = caller((lambda inner: lambda bits, number: inner(np.uint8(bits), number))(function))
        else:
            function = through(caller, function)
    for each in (function, own):
        assert each(np.uint8(5), 0.1) == (250, 0.1 * 0.1 - 0.01)
        with pytest.raises(ZeroDivisionError):
            each(np.uint8(5), 0.0)


def test_a_plain_function_keeps_its_meaning_after_the_packages_code_has_called_it():
    ratio = numba.njit(lambda first, second: first / second)
    for function in (through(compiling.compiled, ratio), ratio):
        with pytest.raises(ZeroDivisionError):
            function(1.0, 0.0)


def test_an_array_that_passes_through_compiled_functions_keeps_its_references():
    same = compiled(lambda array: array)
    array = np.ones(2)
    references = sys.getrefcount(array)
    for function in (same, compiled(lambda array: same(array)), numba.njit(lambda array: same(array))):
        function(array)
        assert sys.getrefcount(array) == references


@compiled
def _is_even(number):
    if number == 0:
        return True
    return _is_odd(number - 1)


@compiled
def _is_odd(number):
    if number == 0:
        return False
    return _is_even(number - 1)


@compiled
def _factorial(number):
    return 1 if number == 0 else number * _factorial(number - 1)


def test_functions_may_be_recursive(cache):
    assert compiled(lambda: (_is_even(10), _factorial(4)))() == (True, 24)
    assert [_is_even(7), _is_odd(7), _factorial(5)] == [False, True, 120]


def test_a_copy_with_bounds_checks_checks_its_callees_and_leaves_the_original_alone(cache, monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", None)
    ours = compiled(lambda array, index: array[index])
    users = numba.njit(lambda array, index: array[index])
    read = compiled(lambda array, first, second: ours(array, first) + users(array, second))
    array = np.arange(4)[:2]
    for indices in ((2, 0), (0, 2)):
        with pytest.raises(IndexError):
            compiling.with_bounds_checks(read)(array, *indices)
        assert read(array, *indices) == 2


def test_a_record_refuses_an_array_of_booleans():
    with pytest.raises(ValueError, match=r"give passed the type np\.int8"):
        compiling.record(done=np.bool_, passed=(np.bool_, 2))


def test_bounds_checking_has_files_of_its_own(start, monkeypatch):
    start()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert start() == (20, False)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:900] + bytes(900) + data[1800:]],
    ids=["emptied", "halved", "partly zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(start, cache, damage):
    start()
    (file,) = (cache / "coin-envs").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [start(), start()] == [(20, False), (20, True)]


def test_with_no_folder_to_write_to_it_compiles_in_memory(start, cache):
    cache.write_text("A file in the folder's place stops even the superuser.")
    assert [start(), start()] == [(20, False), (20, False)]


def test_on_a_full_disk_it_compiles_in_memory_and_leaves_nothing(start, cache, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert start() == (20, False)
    assert not list((cache / "coin-envs").iterdir())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_is_told_once_why_it_waits(start, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    compile_cache._explain_the_wait.cache_clear()
    start(), start("+ 0", "+ 1")
    assert ["compiling" in line for line in screen.getvalue().splitlines()] == [True] * is_terminal


@compiled
def _say(number):
    print(number)


def test_a_games_author_can_print_from_a_callee(cache, capsys):
    compiled(lambda: _say(7))()
    assert capsys.readouterr().out == "7\n"


def test_a_later_start_imports_neither_numbas_implementations_nor_pydantic():
    """Importing those two would double the time of a start from a warm cache. Compiling imports the first, too."""
    program = """
import sys, gymnasium, coin_envs
from coin_envs.games.toolkit import compiled
import numpy as np
gymnasium.make("WhichCoin-v0").reset()
print("pydantic" in sys.modules)
gymnasium.make("WhichCoin-v0", opponent="bayes", first=1).reset()
print(len(compiled(lambda array: array[1:])(np.zeros(3))), "numba.np.linalg" in sys.modules)
"""
    runs = [subprocess.run([sys.executable, "-c", program], capture_output=True, text=True) for _ in range(2)]
    assert runs[1].stdout == "False\n2 False\n"


def test_with_the_compiler_turned_off_a_command_says_so():
    program = "from coin_envs.commands.main import main; main()"
    command = [sys.executable, "-c", program, "evaluate", "WhichCoin-v0", "greedy", "random"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "NUMBA_DISABLE_JIT" in done.stderr


@pytest.mark.property
@pytest.mark.skipif(os.environ.get("NUMBA_BOUNDSCHECK") != "1", reason="for the run with NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("id", coin_envs.IDS)
def test_bounds_checking_reaches_the_games_own_functions(id):
    game = make_game(id)
    games, masks = Position(game).games, np.empty((1, game.action_count), np.int8)
    too_short = np.empty((1, 2), np.float32)
    with pytest.raises(IndexError):
        game.loop.observe_rows(games.records, game.rules, games.rows, 0, too_short, masks)
