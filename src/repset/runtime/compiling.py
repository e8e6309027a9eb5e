"""How repset compiles a function.

Floating-point rules are never relaxed, since ties and missing values decide results.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import codegen, compiler, event
from numba.core.typed_passes import IRLegalization
from numba.core.types import unliteral
from numba.extending import typeof_impl

from repset.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


class _OptimisedOnce(codegen.JITCodeLibrary):
    """Numba optimises each function and then the whole module. Here the second does it all."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)


class _LinkedOnly(_OptimisedOnce):
    """A step is optimised and turned into machine code only as part of its kernels."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                shared = self._shared_module.get_function(function.name)
                shared.linkage, function.linkage = "linkonce_odr", "available_externally"


class _QuickCompiler(compiler.Compiler):
    """For code that counts no references, and so has none for the first round to prune."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        # A variable then has one type throughout, and compiling takes a tenth less.
        self.state.flags.enable_ssa = False
        library = _LinkedOnly if self.state.flags.forceinline else _OptimisedOnce
        self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        """Without the pass that marks where each variable dies, so as to release it."""
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] is not IRLegalization]
        pipeline.finalize()
        return [pipeline]


_BARE = {"_nrt": False, "no_cfunc_wrapper": True, "pipeline_class": _QuickCompiler}


def kernel(function: Function, **options: object) -> Function:
    """Compile a function that Python calls. It frees the GIL, and is cached on disk."""
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(error_model="numpy", **options)(function)
    decorators = kernel, bare_kernel, inlined_kernel, step, inlined_step
    compiled._cache = KernelCache(function, decorators)
    compiled.compile = _without_collecting()(compiled.compile)
    return cast(Function, compiled)


def bare_kernel(function: Function) -> Function:
    """A kernel that, like a step, allocates nothing and counts no references."""
    return kernel(function, no_rewrites=True, **_BARE)


def inlined_kernel(function: Function) -> Function:
    """A kernel that other kernels call too. It compiles on its own only if Python calls it."""
    return kernel(function, inline="always")


def step(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    It does not count references to its arrays, which would cost more than a short step does, and
    make threads wait for each other.
    """
    options = {"no_cpython_wrapper": True, "error_model": "numpy"}
    compiled = numba.njit(forceinline=True, **_BARE, **options)(function)
    # Numba would compile it again for each constant that an argument starts as.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template([*map(unliteral, kinds)], named)
    return cast(Function, compiled)


def inlined_step(function: Function) -> Function:
    """A long step with one caller. It compiles as part of that, and not on its own first."""
    return cast(Function, numba.njit(inline="always")(function))


def read_only(named_tuple: Class) -> Class:
    """Kernels only read this tuple's arrays, so one compilation serves writable ones too."""

    @typeof_impl.register(named_tuple)  # type: ignore[untyped-decorator]
    def type_of(value: Any, _: object) -> Any:
        kinds = [numba.typeof(field) for field in value]
        frozen = [k.copy(readonly=True) if isinstance(k, numba.types.Array) else k for k in kinds]
        return numba.types.NamedTuple(frozen, named_tuple)

    return named_tuple


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Compiling makes so many objects that looking through them for garbage slows it by a fifth."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def on_first_compile(announce: Callable[[], None]) -> AbstractContextManager[object]:
    """Within this context, call `announce` once if anything has to be compiled."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    return cast(AbstractContextManager[object], event.install_listener("numba:compile", Listener()))


def has_feature(name: str) -> bool:
    """Whether the processor that kernels are compiled for has a feature, by LLVM's name for it."""
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return f"+{name}" in features.split(",")
