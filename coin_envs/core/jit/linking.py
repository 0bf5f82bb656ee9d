"""Numba dispatchers with our disk cache, which link the package's functions once. They use Numba's private API.

Numba optimises each function and generates its machine code, and then does both again inside each caller, which makes
a first start four times as long. Of the package's functions, only an `Entry`, which Python calls, gets machine code.
Its callees stay as unoptimised LLVM code until it links them. Users' functions are compiled as plain Numba does it.
"""

import gc
import sys
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.extending import typeof_impl

from .compile_cache import CompileCache
from .fingerprints import fingerprint

# Numba takes each of these options that a function leaves unset from its first caller, and keeps the result for all
# later callers. Setting them to Numba's defaults makes a function mean the same whoever calls it.
_DEFAULT_OPTIONS = {"nopython": True, "_nrt": True, "error_model": "python", "fastmath": False, "forceinline": False}


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """Holds a function's LLVM code, and skips the optimisation that Numba gives each function as it is added."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout


class _CalleeLibrary(_Library):
    """Holds a callee as unoptimised code, without its own callees."""

    def finalize(self) -> None:
        self._finalized = True


class _EntryLibrary(_Library):
    """Holds a function that Python calls. It is optimised once, together with all of its callees."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            # Nothing outside this module calls a callee, so LLVM may inline it and drop it.
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        # Numba would run LLVM's optimiser twice, in order to remove reference counts in between. Level 2, or no
        # loop unrolling, would compile faster, but would slow the Tactical Game's batches by 3% or 10%.
        tuning = llvm.create_pipeline_tuning_options(speed_level=int(numba.config.OPT))
        tuning.loop_vectorization = True
        tuning.slp_vectorization = False
        builder = llvm.create_pass_builder(self.codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


def _pipeline(library_class: type) -> type:
    class Pipeline(Compiler):  # type: ignore[misc]
        def __init__(self, typing_context: Any, target_context: Any, _library: None, *others: Any) -> None:
            library = library_class(target_context.codegen(), "coin_envs")
            library.enable_object_caching()
            super().__init__(typing_context, target_context, library, *others)
            flags = self.state.flags
            flags.no_cfunc_wrapper = True
            if library_class is _CalleeLibrary:
                flags.no_compile = flags.no_cpython_wrapper = True
            else:
                flags.forceinline = False  # It would only be copied into its wrapper for Python.

    return Pipeline


_CALLEE_PIPELINE = _pipeline(_CalleeLibrary)
_ENTRY_PIPELINE = _pipeline(_EntryLibrary)


@dataclass
class _Compilation:
    """The compiling of one function that Python calls, together with all of its callees."""

    checks_bounds: bool
    callees: dict[CPUDispatcher, CPUDispatcher]
    """The results of `callee_for` so far. That function stands for itself, so that it can be recursive."""

    def callee_for(self, dispatcher: CPUDispatcher) -> CPUDispatcher:
        """Return the private copy of a function that the compiled code calls in its place."""
        if dispatcher not in self.callees:
            # A callee that was compiled before one of its constants changed, as in a notebook, must not be used again.
            # Its old value would be stored in the disk cache under the hash of the new one.
            key = (dispatcher, fingerprint(dispatcher), self.checks_bounds)
            if key not in _CALLEES:
                _CALLEES[key] = self._new_callee(dispatcher)
            self.callees[dispatcher] = _CALLEES[key]
        return self.callees[dispatcher]

    def _new_callee(self, dispatcher: CPUDispatcher) -> CPUDispatcher:
        options = _DEFAULT_OPTIONS | dispatcher.targetoptions | ({"boundscheck": True} if self.checks_bounds else {})
        if isinstance(dispatcher, Entry):
            return _Callee(dispatcher.py_func, {}, options, _CALLEE_PIPELINE)
        return CPUDispatcher(dispatcher.py_func, dispatcher.locals, options, dispatcher._compiler.pipeline_class)


_CALLEES: dict[tuple[CPUDispatcher, str, bool], CPUDispatcher] = {}
_current: ContextVar[_Compilation | None] = ContextVar("compilation", default=None)


def _type_of_dispatcher(dispatcher: CPUDispatcher, _context: Any) -> Any:
    """Tell Numba which dispatcher a name stands for. Outside our own compilations, this does what Numba would."""
    compilation = _current.get()
    # A function with fixed signatures has been compiled already, with its own options.
    if compilation is not None and dispatcher._can_compile:
        return compilation.callee_for(dispatcher)._numba_type_
    return dispatcher._numba_type_


typeof_impl.register(CPUDispatcher, _type_of_dispatcher)


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """The private copy of an `Entry`."""

    def get_call_template(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Integer arguments are widened to int64. Otherwise Numba would compile the callee again for every integer width
        # and for every literal value.
        is_narrow = [isinstance(kind, numba.types.Integer) and kind != numba.uint64 for kind in arguments]
        widened = (numba.int64 if narrow else kind for narrow, kind in zip(is_narrow, arguments, strict=True))
        return super().get_call_template(tuple(widened), keywords)

    def add_overload(self, result: Any) -> None:
        # Numba looks a callee up by its entry point. This one has no machine code, so a unique object stands in.
        key = object()
        # A caller must link this function's callees too, since its library doesn't hold them.
        libraries = list(dict.fromkeys([result.library, *result.library._linking_libraries]))
        self.targetctx.insert_user_function(key, result.fndesc, libraries)
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=key)


class CachedDispatcher(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit(**options)(function)` returns, but with our disk cache."""

    _PIPELINE = Compiler

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, {}, _DEFAULT_OPTIONS | options, self._PIPELINE)
        self._cache = CompileCache(self)

    def compile(self, signature: Any) -> Any:
        if numba.config.DISABLE_JIT:
            raise ValueError("coin-envs can't run with NUMBA_DISABLE_JIT set, as its games work only when compiled")
        was_collecting = gc.isenabled()
        gc.disable()  # Compiling creates millions of objects, and scanning them for reference cycles wastes time.
        token = _current.set(_Compilation(bool(self.targetoptions.get("boundscheck")), {self: self}))
        try:
            return super().compile(signature)
        finally:
            _current.reset(token)
            if was_collecting:
                gc.enable()

    def __reduce__(self) -> Any:
        module = self.py_func.__module__
        if module != "__main__" and getattr(sys.modules.get(module), self.__name__, None) is self:
            return self.__name__
        return type(self), (self.py_func, self.targetoptions)


class Entry(CachedDispatcher):
    """One of the package's own functions. Under a `CachedDispatcher`, compiled callers get a `_Callee` in its place."""

    _PIPELINE = _ENTRY_PIPELINE
