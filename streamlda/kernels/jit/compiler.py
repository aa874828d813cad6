"""How functions are compiled.

Compiled code never allocates, which lets it run without reference counts and without the GIL.
"""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, errors, event, registry, typed_passes, types
from numba.core.compiler_machinery import register_pass
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

from streamlda.kernels.jit.cache import enable_caching

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile, on first use, a function that Python calls. Compiled code may call it too."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    specialise = compiled.get_call_template
    compiled.get_call_template = lambda given, keywords: specialise(_widened(given), keywords)
    enable_caching(compiled)
    return cast(Function, compiled)


def routine(function: Function, forceinline: bool = False) -> Function:
    """Compile a function that only compiled code calls."""
    compiled = functools.cache(functools.partial(_compile_to_link, function, forceinline))

    class Typing(templates.AbstractTemplate):
        key = function

        def generic(self, given: Any, keywords: Any) -> Any:
            assert not keywords, "a routine takes its arguments by position"
            return compiled(_widened(given)).signature

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = compiled(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    templates.infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


def inline(function: Function) -> Function:
    """A routine that is always merged into its caller."""
    return routine(function, forceinline=True)


def unrolled(calls: Sequence[tuple[int, Callable[..., Any]]]) -> Callable[..., None]:
    """A routine `(row, *arguments)` that sets `row[place] = function(*arguments)` for each call.

    All values are worked out before any is stored, so what several of them read is read once.
    """

    def define(typing: Any, row: Any, *given: Any) -> Any:
        callees = [typing.resolve_value_type(function) for _, function in calls]
        signatures = [callee.get_call_type(typing, given, {}) for callee in callees]

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = []
            for callee, own in zip(callees, signatures, strict=True):
                unpacked = [builder.extract_value(arguments[1], n) for n in range(len(given))]
                value = context.get_function(callee, own)(builder, unpacked)
                values.append(context.cast(builder, value, own.return_type, row.dtype))
            data = context.make_array(row)(context, builder, arguments[0]).data
            for (place, _), value in zip(calls, values, strict=True):
                builder.store(value, builder.gep(data, [context.get_constant(types.intp, place)]))
            return context.get_dummy_value()

        return types.none(row, types.StarArgTuple.from_types(_widened(given))), emit

    return cast(Callable[..., None], intrinsic(define))


def _widened(given: Sequence[Any]) -> tuple[Any, ...]:
    """Otherwise each width of integer, and each constant, is compiled for separately."""
    return tuple(
        types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind) for kind in given
    )


class _LinkOnly(codegen.JITCodeLibrary):
    """Gets no machine code of its own: each kernel that links it optimises and assembles it.

    Left to itself, numba does both again at every level of a chain of calls.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


@register_pass(mutates_CFG=True, analysis_only=False)
class _TypingViews(typed_passes.NopythonTypeInference):
    """Lets a routine return a view of an array. Python owns them all, so none can dangle."""

    _name = "typing_views"

    def run_pass(self, state: Any) -> Any:
        own = state.targetctx
        state.targetctx = own.subtarget(enable_nrt=True)
        try:
            return super().run_pass(state)
        finally:
            state.targetctx = own


class _Pipeline(compiler.Compiler):
    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()
        usual = typed_passes.NopythonTypeInference
        pipeline.passes = [(_TypingViews if p is usual else p, why) for p, why in pipeline.passes]
        return [pipeline]


def _compile_to_link(function: Any, forceinline: bool, given: tuple[Any, ...]) -> Any:
    target, flags = registry.cpu_target, compiler.Flags()
    options = {"nopython": True, "no_cpython_wrapper": True, "forceinline": forceinline}
    target.options.parse_as_flags(flags, _OPTIONS | options)
    flags.no_compile = True
    library = _LinkOnly(target.target_context.codegen(), function.__qualname__)
    contexts = target.typing_context, target.target_context
    try:
        result = compiler.compile_extra(
            *contexts, function, given, None, flags, {}, library, _Pipeline
        )
    except errors.NumbaError as error:  # or each caller in turn would bury it under its own
        raise TypeError(f"cannot compile {function.__name__}: {error}") from None
    library.finalize()
    return result


class _Announcer(event.Listener):
    """Says, once, why the program has gone quiet."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].__module__.startswith("streamlda."):
            self.said = True
            log.warning("Compiling for this machine. That takes up to a minute, the first time.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
