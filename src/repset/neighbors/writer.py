"""Writing a step in LLVM's vector types, for what Numba would not vectorise by itself.

The types become AVX-512, AVX2, NEON or plain instructions on the host, so one pure-Python wheel is
tuned for each.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Step: TypeAlias = Callable[..., Any]

FLOAT, INT32, INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class Writer:
    """LLVM's builder, as `ir`, and the few idioms that every instruction needs."""

    def __init__(self, builder: Any) -> None:
        self.ir = builder

    def at(self, array: Any, *indices: Any) -> Any:
        """A pointer into a C array. Indices left out are 0."""
        offset = INT64(0)
        for axis, size in enumerate(array.shape):
            index = indices[axis] if axis < len(indices) else INT64(0)
            offset = self.ir.add(self.ir.mul(offset, size), index)
        return self.ir.gep(array.data, [offset], inbounds=True)

    def load(self, kind: Any, pointer: Any) -> Any:
        return self.ir.load(self.ir.bitcast(pointer, kind.as_pointer()), align=4)

    def load_first(self, kind: Any, pointer: Any, count: Any) -> Any:
        """A vector of so many values, and then zeros."""
        places = ir.VectorType(INT32, kind.count)(list(range(kind.count)))
        end = self.broadcast(self.ir.trunc(count, INT32), kind.count)
        options = INT32(4), self.ir.icmp_signed("<", places, end), kind(None)
        name = f"llvm.masked.load.v{kind.count}{kind.element.intrinsic_name}.p0"
        return self.call(name, kind, self.ir.bitcast(pointer, kind.as_pointer()), *options)

    def store(self, value: Any, pointer: Any) -> None:
        self.ir.store(value, self.ir.bitcast(pointer, value.type.as_pointer()), align=4)

    def variable(self, initial: Any) -> Any:
        return cgutils.alloca_once_value(self.ir, initial)

    def room(self, kind: Any, count: int) -> Any:
        """A pointer to an array on the stack."""
        return cgutils.alloca_once(self.ir, kind, count)

    def update(self, variable: Any, operation: Callable[..., Any], *others: Any) -> None:
        self.ir.store(operation(self.ir.load(variable), *others), variable)

    def loop(self, count: Any) -> Any:
        return cgutils.for_range(self.ir, count)

    def along(self, kind: Any, starts: list[Any], length: Any, use: Callable[..., None]) -> None:
        """Read several rows side by side, a vector at a time. Zeros fill up the last vector."""
        size = INT64(kind.count)
        starts = [self.ir.bitcast(start, kind.as_pointer()) for start in starts]
        whole, rest = self.ir.udiv(length, size), self.ir.urem(length, size)
        with self.loop(whole) as loop:
            use(*(self.load(kind, self.ir.gep(start, [loop.index])) for start in starts))
        with self.ir.if_then(self.ir.icmp_unsigned("!=", rest, INT64(0))):
            use(*(self.load_first(kind, self.ir.gep(start, [whole]), rest) for start in starts))

    @contextmanager
    def each_bit(self, bits: Any) -> Iterator[Any]:
        """Loop over the members of a set."""
        left = self.variable(bits)
        with self.loop(self.ir.ctpop(bits)):
            yield self.pop_bit(left)

    def pop_bit(self, variable: Any) -> Any:
        """Take the lowest member out of a set, and return it. An empty set gives 64."""
        bits = self.ir.load(variable)
        self.ir.store(self.ir.and_(bits, self.ir.sub(bits, INT64(1))), variable)
        return self.ir.cttz(bits, cgutils.false_bit)

    def total(self, values: Any) -> Any:
        """The sum of the lanes, in one order on every processor."""
        while half := values.type.count // 2:
            halves = (self.pick(values, values, range(start, start + half)) for start in (0, half))
            values = self.ir.fadd(*halves)
        return self.ir.extract_element(values, INT32(0))

    def call(self, name: str, returns: Any, *arguments: Any, **flags: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.ir.module, kind, name)
        return self.ir.call(function, arguments, **flags)

    def pick(self, first: Any, second: Any, lanes: range | list[int]) -> Any:
        """These lanes, numbered through both vectors."""
        return self.ir.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(list(lanes)))

    def broadcast(self, value: Any, lanes: int) -> Any:
        single = self.ir.insert_element(ir.VectorType(value.type, 1)(None), value, INT32(0))
        return self.ir.shuffle_vector(single, single, ir.VectorType(INT32, lanes)(None))

    def add_product(self, total: Any, a: Any, b: Any) -> Any:
        return self.call(f"llvm.fmuladd.v{total.type.count}f32", total.type, a, b, total)

    def least(self, a: Any, b: Any) -> Any:
        """`b` where either is NaN, as also in `greatest`."""
        return self.ir.select(self.ir.fcmp_ordered("<", a, b), a, b)

    def greatest(self, a: Any, b: Any) -> Any:
        return self.ir.select(self.ir.fcmp_ordered(">", a, b), a, b)

    def in_order(self, a: Any, b: Any) -> tuple[Any, Any]:
        """The least and the greatest of floats that are never NaN, in one instruction each."""
        names = (f"llvm.{end}num.v{a.type.count}f32" for end in ("min", "max"))
        least, greatest = (self.call(name, a.type, a, b, fastmath=["nnan"]) for name in names)
        return least, greatest

    def below(self, values: Any, limits: Any) -> Any:
        """The set of the lanes under their limits, or under one limit."""
        lanes = values.type.count
        limits = limits if limits.type == values.type else self.broadcast(limits, lanes)
        bits = self.ir.bitcast(self.ir.fcmp_ordered("<", values, limits), ir.IntType(lanes))
        return self.ir.zext(bits, INT64)


def instruction(returns: Any, inline: bool = True) -> Callable[[Step], Step]:
    """Make a step of `write(writer, ...)`, which gets C arrays and numbers as LLVM values.

    One that needs every register is not `inline`, so that its caller's values do not crowd it.
    """

    def decorate(write: Step) -> Step:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            kinds, values = signature.args[0], cgutils.unpack_tuple(builder, packed[0])
            arguments = [
                _Array.of(context.make_array(kind)(context, builder, value), builder)
                if isinstance(kind, numba.types.Array)
                else value
                for kind, value in zip(kinds, values, strict=True)
            ]
            if inline:
                return write(Writer(builder), *arguments)
            return _call_apart(builder, write, context.get_value_type(returns), arguments)

        def typed(_: Any, *given: Any) -> Any:
            kinds = [numba.types.unliteral(kind) for kind in given]
            if all(getattr(kind, "layout", "C") == "C" for kind in kinds):
                return returns(numba.types.StarArgTuple.from_types(kinds)), generate
            return None

        return cast(Step, intrinsic(typed))

    return decorate


class _Array(NamedTuple):
    data: Any
    shape: list[Any]

    @classmethod
    def of(cls, array: Any, builder: Any) -> "_Array":
        return cls(array.data, cgutils.unpack_tuple(builder, array.shape))


def _call_apart(builder: Any, write: Step, returns: Any, arguments: list[Any]) -> Any:
    flat = [
        value
        for each in arguments
        for value in ([each.data, *each.shape] if isinstance(each, _Array) else [each])
    ]
    kind = ir.FunctionType(returns, [value.type for value in flat])
    function = ir.Function(builder.module, kind, builder.module.get_unique_name(write.__name__))
    function.linkage = "internal"
    function.attributes.add("noinline")
    inner, given = ir.IRBuilder(function.append_basic_block()), iter(function.args)
    parameters = [
        _Array(next(given), [next(given) for _ in each.shape])
        if isinstance(each, _Array)
        else next(given)
        for each in arguments
    ]
    inner.ret(write(Writer(inner), *parameters))
    return builder.call(function, flat)
