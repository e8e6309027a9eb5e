"""Small steps on whole vectors. A set of up to 64 rows or queries is an integer, a bit for each."""

import math
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from repset.neighbors.writer import FLOAT, INT32, INT64, Writer, instruction
from repset.runtime.compiling import has_feature

SET_SIZE = 64
CACHE_LINE = 64
# The float64 numbers, and the 32-bit ones, in a cache line.
STRIDE, LINE = 8, 16
# The floats that four registers hold.
AT_ONCE = 64 if has_feature("avx512f") else 32
BOXED_AXES = LINE
# So few members are tested against a box sooner in turn than with all the others.
MAX_ONE_BY_ONE = 14
# The lengths of list that repay ranking. The end is a power of two.
RANKED = range(9, 512)
SET_OF_FLOATS = ir.VectorType(FLOAT, SET_SIZE)


@instruction(numba.int64)
def lowest_bit(write: Writer, bits: Any) -> Any:
    return write.ir.cttz(bits, cgutils.true_bit)


@instruction(numba.int64)
def highest_bit(write: Writer, bits: Any) -> Any:
    return write.ir.sub(INT64(SET_SIZE - 1), write.ir.ctlz(bits, cgutils.false_bit))


@instruction(numba.int64)
def count_bits(write: Writer, bits: Any) -> Any:
    return write.ir.ctpop(bits)


@instruction(numba.float64)
def round_bits(write: Writer, number: Any, count: Any) -> Any:
    """The nearest float64 that ends in `count` zero bits."""
    build, unit = write.ir, write.ir.shl(INT64(1), count)
    bits = build.add(build.bitcast(number, INT64), build.lshr(unit, INT64(1)))
    return build.bitcast(build.and_(bits, build.neg(unit)), number.type)


@instruction(numba.int64)
def below(write: Writer, sets: Any, line: Any, limit: Any) -> Any:
    """The places in `sets[line]` that are under a float32 limit, or each under its own."""
    limit = write.load(SET_OF_FLOATS, limit.data) if hasattr(limit, "data") else limit
    return write.below(write.load(SET_OF_FLOATS, write.at(sets, line)), limit)


@instruction(numba.int64)
def sum_below(write: Writer, sets: Any, line: Any, others: Any, other: Any, limit: Any) -> Any:
    """The same for `sets[line] + others[other]`."""
    terms = write.at(sets, line), write.at(others, other)
    return write.below(write.ir.fadd(*(write.load(SET_OF_FLOATS, term) for term in terms)), limit)


@instruction(numba.int64)
def reaching(
    write: Writer,
    members: Any,
    columns: Any,
    vectors: Any,
    rows: Any,
    reaches: Any,
    low: Any,
    high: Any,
    box: Any,
) -> Any:
    """The `members` whose squared distance from a box is under their reach.

    Member i is at `vectors[rows[i]]`, and also at `columns[:, i]`.
    """
    build, found = write.ir, write.variable(INT64(0))

    def outside(values: Any, start: Any, end: Any) -> Any:
        return build.fsub(values, write.least(write.greatest(values, start), end))

    def one_by_one(lanes: Any) -> None:
        corners = [write.load_first(lanes, write.at(at, box), at.shape[1]) for at in (low, high)]
        with write.each_bit(members) as i:
            place = write.at(vectors, build.load(write.at(rows, i)))
            offsets = outside(write.load_first(lanes, place, low.shape[1]), *corners)
            square = write.total(build.fmul(offsets, offsets))
            is_near = build.fcmp_ordered("<", square, build.load(write.at(reaches, i)))
            write.update(found, build.or_, build.shl(build.zext(is_near, INT64), i))

    def side_by_side(lanes: Any, first: Any) -> None:
        squares = write.variable(lanes(None))
        with write.loop(columns.shape[0]) as axis:
            ends = (build.load(write.at(at, box, axis.index)) for at in (low, high))
            values = write.load(lanes, write.at(columns, axis.index, first))
            offsets = outside(values, *(write.broadcast(end, AT_ONCE) for end in ends))
            write.update(squares, write.add_product, offsets, offsets)
        near = write.below(build.load(squares), write.load(lanes, write.at(reaches, first)))
        write.update(found, build.or_, build.and_(build.shl(near, first), members))

    are_few = build.icmp_unsigned("<=", build.ctpop(members), INT64(MAX_ONE_BY_ONE))
    are_narrow = build.icmp_unsigned("<=", low.shape[1], INT64(BOXED_AXES // 2))
    with build.if_else(are_few) as (with_few, with_many):
        with with_few, build.if_else(are_narrow) as branches:
            for branch, width in zip(branches, (BOXED_AXES // 2, BOXED_AXES), strict=True):
                with branch:
                    one_by_one(ir.VectorType(FLOAT, width))
        with with_many:
            for first in range(0, SET_SIZE, AT_ONCE):
                side_by_side(ir.VectorType(FLOAT, AT_ONCE), INT64(first))
    return build.load(found)


@instruction(numba.void)
def merge_sums(
    write: Writer, lists: Any, line: Any, sets: Any, others: Any, other: Any, places: Any, k: Any
) -> Any:
    """Merge these `places` of `sets[line] + others[other]` into the ascending `lists[line]`.

    Only the list's first k numbers matter. Of places a multiple of LINE apart, only the least
    counts. It is Batcher's bitonic network, which has no branches.
    """
    build, lanes = write.ir, ir.VectorType(FLOAT, LINE)
    infinities = lanes([math.inf] * LINE)

    def sort_runs(values: Any, run: int, descending: bool) -> Any:
        """Sort each bitonic run of so many lanes. The runs rise and fall in turn."""
        for gap in (run >> shift for shift in range(1, run.bit_length())):
            partners = write.pick(values, values, [lane ^ gap for lane in range(LINE)])
            is_upper = [bool(lane & gap) ^ bool(lane & run) ^ descending for lane in range(LINE)]
            chosen = [lane + LINE * upper for lane, upper in enumerate(is_upper)]
            values = write.pick(*write.in_order(values, partners), chosen)
        return values

    def merge(new: Any) -> None:
        for run in 2, 4, 8:
            new = sort_runs(new, run, False)
        passing = write.variable(new)
        start = build.bitcast(write.at(lists, line), lanes.as_pointer())
        with write.loop(build.udiv(lists.shape[1], INT64(LINE))) as block:
            old = write.load(lanes, place := build.gep(start, [block.index]))
            least, greatest = write.in_order(old, sort_runs(build.load(passing), LINE, True))
            write.store(sort_runs(least, LINE, False), place)
            build.store(greatest, passing)

    bits, new = ir.VectorType(INT32, LINE)([1 << lane for lane in range(LINE)]), infinities
    for first in map(INT64, range(0, SET_SIZE, LINE)):
        terms = write.at(sets, line, first), write.at(others, other, first)
        sums = build.fadd(*(write.load(lanes, term) for term in terms))
        chosen = write.broadcast(build.trunc(build.lshr(places, first), INT32), LINE)
        is_chosen = build.icmp_unsigned("!=", build.and_(chosen, bits), bits.type(None))
        new = write.least(build.select(is_chosen, sums, infinities), new)  # which skips NaN
    with build.if_else(build.icmp_signed("==", k, INT64(1))) as (for_one, for_more):
        with for_one:
            least = write.call(f"llvm.vector.reduce.fmin.v{LINE}f32", FLOAT, new, fastmath=["nnan"])
            write.update(write.at(lists, line), write.least, least)
        with for_more:
            merge(new)


@instruction(numba.int64, inline=False)
def rank_pairs(write: Writer, pairs: Any, size: Any, n_wanted: Any) -> Any:
    """Copy the first (row, distance) `pairs` behind themselves, roughly by distance.

    That pays if half or more are wanted. Return where the pairs to use start. Each finds its place
    by counting, without branches.
    """
    build, lanes, kind = write.ir, ir.VectorType(INT32, LINE), ir.VectorType(ir.DoubleType(), 2)
    pairs, keys = build.bitcast(pairs.data, kind.as_pointer()), write.room(INT32, RANKED.stop)

    def key_of(place: Any) -> Any:
        """The leading bits of the distance, and then the place, so that no two keys are equal."""
        distance = build.extract_element(write.load(kind, build.gep(pairs, [place])), INT32(1))
        bits = build.bitcast(build.fptrunc(distance, FLOAT), INT32)
        return build.or_(build.and_(bits, INT32(2**31 - RANKED.stop)), build.trunc(place, INT32))

    def count_above(key: Any) -> Any:
        counts, key = write.variable(lanes(None)), write.broadcast(key, LINE)

        def count(others: Any) -> None:
            write.update(counts, build.add, build.zext(build.icmp_signed(">", others, key), lanes))

        write.along(lanes, [keys], size, count)
        total = write.call(f"llvm.vector.reduce.add.v{LINE}i32", INT32, build.load(counts))
        return build.zext(total, INT64)

    fits = build.icmp_unsigned("<", build.sub(size, INT64(RANKED.start)), INT64(len(RANKED)))
    are_wanted = build.icmp_signed("<=", size, build.add(n_wanted, n_wanted))
    with build.if_then(is_ranked := build.and_(fits, are_wanted)):
        with write.loop(size) as each:
            build.store(key_of(each.index), build.gep(keys, [each.index]))
        last = build.sub(build.add(size, size), INT64(1))
        with write.loop(size) as each:
            place = build.sub(last, count_above(build.load(build.gep(keys, [each.index]))))
            write.store(write.load(kind, build.gep(pairs, [each.index])), build.gep(pairs, [place]))
    return build.select(is_ranked, size, INT64(0))


@instruction(numba.void)
def least_sums(write: Writer, sets: Any, offsets: Any, results: Any, result: Any) -> Any:
    """Set each place of `results[result]` to its least `sets[line] + offsets[line]` in any line."""
    least = write.variable(SET_OF_FLOATS([math.inf] * SET_SIZE))
    with write.loop(INT64(SET_SIZE)) as line:
        offset = write.broadcast(write.ir.load(write.at(offsets, line.index)), SET_SIZE)
        values = write.load(SET_OF_FLOATS, write.at(sets, line.index))
        write.update(least, write.least, write.ir.fadd(values, offset))
    write.store(write.ir.load(least), write.at(results, result))


@instruction(numba.void)
def prefetch(write: Writer, array: Any, line: Any) -> Any:
    """Start to bring `array[line]` into the cache."""
    build, lines = write.ir, ir.ArrayType(ir.IntType(8), CACHE_LINE).as_pointer()
    start, stop = (
        build.ptrtoint(write.at(array, at), INT64) for at in (line, build.add(line, INT64(1)))
    )
    start = build.and_(start, INT64(-CACHE_LINE))
    with cgutils.for_range_slice(build, start, stop, INT64(CACHE_LINE)) as (address, _):
        pointer = build.inttoptr(address, lines)
        write.call("llvm.prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(3), INT32(1))


@instruction(numba.float64)
def sum_differences(write: Writer, these: Any, i: Any, those: Any, j: Any, squared: Any) -> Any:
    """The sum of |these[i] − those[j]|, perhaps squared, in one order on every processor."""
    lanes = ir.VectorType(ir.DoubleType(), STRIDE)
    sums = write.variable(lanes(None))

    def add(a: Any, b: Any) -> None:
        sizes = write.call(f"llvm.fabs.v{STRIDE}f64", lanes, write.ir.fsub(a, b))
        terms = write.ir.select(squared, write.ir.fmul(sizes, sizes), sizes)
        write.update(sums, write.ir.fadd, terms)

    write.along(lanes, [write.at(these, i), write.at(those, j)], these.shape[1], add)
    return write.total(write.ir.load(sums))


@instruction(numba.int64)
def count_unequal(write: Writer, these: Any, i: Any, those: Any, j: Any) -> Any:
    """In how many places the int32 `these[i]` and `those[j]` differ. -1 if any is negative."""
    build, lanes, flags = write.ir, ir.VectorType(INT32, LINE), ir.IntType(LINE)
    count, signs = write.variable(INT64(0)), write.variable(lanes(None))

    def compare(a: Any, b: Any) -> None:
        unequal = build.zext(build.bitcast(build.icmp_signed("!=", a, b), flags), INT64)
        write.update(count, build.add, build.ctpop(unequal))
        write.update(signs, build.or_, build.or_(a, b))

    write.along(lanes, [write.at(these, i), write.at(those, j)], these.shape[1], compare)
    negative = build.bitcast(build.icmp_signed("<", build.load(signs), lanes(None)), flags)
    return build.select(build.icmp_unsigned("==", negative, flags(0)), build.load(count), INT64(-1))
