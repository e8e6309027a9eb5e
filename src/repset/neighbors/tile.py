"""The innermost loop: queries against the rows of a leaf, held in vector registers.

A sketch is a list of 32-bit words. First come the levels of categories, four to a word, as they
often rule out a leaf alone. Each later word holds one float or, on a processor that can multiply
them four at a time, four bytes.
"""

from collections.abc import Callable
from functools import reduce
from itertools import chain
from typing import Any, Final, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from repset.arrays import Ints, blocks
from repset.neighbors.instructions import SET_SIZE
from repset.neighbors.writer import FLOAT, INT32, INT64, Writer, instruction
from repset.runtime.compiling import has_feature

HAS_VNNI = has_feature("avx512vnni")
# AVX2 is quickest with several short sums to a word, which are added up after a run of words.
HAS_SHORT_SUMS = has_feature("avx2") and not HAS_VNNI
# A tile is so many queries by so many registers of so many words. Its sums fill 24 of the 32
# registers of AVX-512 or NEON. On AVX2, 12 of its 16 would spill, so they fill 8.
HEIGHT, REGISTERS, REGISTER = (6, 4, 16) if HAS_VNNI else (1, 8, 8) if HAS_SHORT_SUMS else (6, 2, 8)
LANES = REGISTER * REGISTERS
# The most words in a run of short sums, and in one of levels, whose unequal ones are counted in a
# byte. All queries take one run before the next, so it stays in the fastest cache.
RUN, LEVEL_RUN = 24, 63

# The largest size of a byte, or 0 for no bytes. One side of a product is unsigned, so the rows'
# bytes are stored with this added. In a short sum, two such products must fit.
MAX_BYTE = 127 if HAS_VNNI else 90 if HAS_SHORT_SUMS else 0

FLOATS, WORDS = ir.VectorType(FLOAT, REGISTER), ir.VectorType(INT32, REGISTER)
BYTES, HALVES = (ir.VectorType(ir.IntType(32 // n), n * REGISTER) for n in (4, 2))
BYTE_SUMS = HALVES if HAS_SHORT_SUMS else WORDS
EACH_BYTE = 0x01010101


class RunKind:
    """What the words of a run hold."""

    FLOATS: Final = 0
    BYTES: Final = 1
    LEVELS: Final = 2


def runs_of(kind: int, n_levels: int, n_numbers: int) -> Ints:
    """Each run's kind, first word and end, for so many words of levels and then of numbers."""
    runs = [(RunKind.LEVELS, run.start, run.stop) for run in blocks(n_levels, LEVEL_RUN)]
    for run in blocks(n_numbers, RUN if HAS_SHORT_SUMS else max(n_numbers, 1)):
        runs.append((kind, n_levels + run.start, n_levels + run.stop))
    return np.array(runs or [(kind, 0, 0)], dtype=np.int64)


def _add_float_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    return write.add_product(sums, *(write.ir.bitcast(words, FLOATS) for words in (rows, query)))


def _add_byte_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    if HAS_VNNI:
        return write.call("llvm.x86.avx512.vpdpbusd.512", WORDS, sums, rows, query)
    factors = (write.ir.bitcast(words, BYTES) for words in (rows, query))
    return write.ir.add(sums, write.call("llvm.x86.avx2.pmadd.ub.sw", HALVES, *factors))


def _take_off_matches(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    are_equal = write.ir.icmp_signed("==", *(write.ir.bitcast(w, BYTES) for w in (rows, query)))
    if HAS_VNNI:  # one masked step, where LLVM would turn a plain subtraction into two
        fewer = write.call("llvm.usub.sat.v64i8", BYTES, sums, BYTES([1] * BYTES.count))
        return write.ir.select(are_equal, fewer, sums)
    return write.ir.add(sums, write.ir.sext(are_equal, BYTES))


def _total(write: Writer, sums: Any) -> Any:
    """The total of each word's sums, as floats."""
    if sums.type == BYTES:
        in_top_byte = write.ir.mul(write.ir.bitcast(sums, WORDS), WORDS([EACH_BYTE] * REGISTER))
        sums = write.ir.lshr(in_top_byte, WORDS([24] * REGISTER))
    if sums.type == HALVES:
        sums = write.call("llvm.x86.avx2.pmadd.wd", WORDS, sums, HALVES([1] * HALVES.count))
    return sums if sums.type == FLOATS else write.ir.sitofp(sums, FLOATS)


class _Run(NamedTuple):
    from_end: Any  # negative; it finds the run in `starts`, which has only the last runs
    kind: Any
    first: Any
    stop: Any


@instruction(numba.int64, inline=False)
def screen(
    write: Writer,
    panels: Any,
    squares: Any,
    leaf: Any,
    words: Any,
    runs: Any,
    starts: Any,
    weight: Any,
    slack: Any,
    rows: Any,
    limits: Any,
    reaches: Any,
    active: Any,
    in_full: Any,
    scores: Any,
) -> Any:
    """Score a leaf for the `active` queries, and return those with a score under their limit.

    Query i has the sketch q = `words[rows[i]]`. Each row r of the leaf is a column of a panel, and
    gets in `scores[i]` its entry of `squares`, less 2 q·r, plus a `weight` for each unequal level.
    Query 64 is a spare that pads a tile.

    Unless it is to be scored `in_full`, a query leaves off where its levels rule out every row.
    While numbers are to come, that is where they alone exceed its reach by the `slack`.
    """
    build = write.ir
    left, waiting, hits, in_reach = (write.variable(active) for _ in range(4))
    last_kind = build.load(write.at(runs, build.sub(runs.shape[0], INT64(1))))
    has_numbers = build.icmp_signed("!=", last_kind, INT64(RunKind.LEVELS))
    weight, slack = (build.fptrunc(number, FLOAT) for number in (weight, slack))

    def registers(kind: Any, start: Any) -> list[Any]:
        first = build.bitcast(start, kind.as_pointer())
        return [build.gep(first, [INT64(index)]) for index in range(REGISTERS)]

    def holds(run: _Run, kind: int) -> Any:
        return build.icmp_signed("==", run.kind, INT64(kind))

    def products(queries: list[Any], panel: Any, run: _Run) -> list[list[Any]]:
        sketches = [build.load(write.at(rows, query)) for query in queries]
        dots = [[write.variable(FLOATS(None)) for _ in range(REGISTERS)] for _ in queries]

        def add_up(kind: Any, add: Callable[..., Any], start: Callable[[Any], Any]) -> None:
            sums = []
            for row in sketches:
                first = build.bitcast(write.broadcast(start(row), REGISTER), kind)
                sums.append([write.variable(first) for _ in range(REGISTERS)])
            with cgutils.for_range(build, run.stop, start=run.first) as loop:
                places = registers(WORDS, write.at(panels, leaf, panel, loop.index))
                line = [write.load(WORDS, place) for place in places]
                for row, totals in zip(sketches, sums, strict=True):
                    word = write.broadcast(build.load(write.at(words, row, loop.index)), REGISTER)
                    for total, part in zip(totals, line, strict=True):
                        build.store(add(write, build.load(total), part, word), total)
            for total, dot in zip(chain(*sums), chain(*dots), strict=True):
                build.store(_total(write, build.load(total)), dot)

        def offset(row: Any) -> Any:
            return build.load(write.at(starts, row, build.add(starts.shape[1], run.from_end)))

        def all_unequal(_: Any) -> Any:
            return build.mul(build.trunc(build.sub(run.stop, run.first), INT32), INT32(EACH_BYTE))

        with build.if_else(holds(run, RunKind.LEVELS)) as (with_levels, with_numbers):
            with with_levels:
                add_up(BYTES, _take_off_matches, all_unequal)
                with build.if_then(has_numbers):
                    for query, counts in zip(queries, dots, strict=True):
                        note_reach(query, reduce(write.least, map(build.load, counts)))
            with (
                with_numbers,
                build.if_else(holds(run, RunKind.BYTES)) as (with_bytes, with_floats),
            ):
                with with_bytes:
                    if MAX_BYTE:
                        add_up(BYTE_SUMS, _add_byte_products, offset)
                with with_floats:
                    add_up(FLOATS, _add_float_products, lambda _: INT32(0))
        return [list(map(build.load, line)) for line in dots]

    def score(query: Any, lane: Any, run: _Run, dots: list[Any]) -> None:
        own, is_first = write.at(scores, query, lane), build.icmp_signed("==", run.first, INT64(0))
        terms = registers(FLOATS, build.select(is_first, write.at(squares, leaf, lane), own))
        factor = build.select(holds(run, RunKind.LEVELS), weight, FLOAT(-2))
        found, factor = [], write.broadcast(factor, REGISTER)
        for dot, term, place in zip(dots, terms, registers(FLOATS, own), strict=True):
            found.append(write.add_product(write.load(FLOATS, term), dot, factor))
            write.store(found[-1], place)
        note_under(hits, query, reduce(write.least, found), build.load(write.at(limits, query)))

    def note_reach(query: Any, n_unequal: Any) -> None:
        reach = build.fadd(build.load(write.at(reaches, query)), slack)
        note_under(in_reach, query, build.fmul(n_unequal, write.broadcast(weight, REGISTER)), reach)

    def note_under(noted: Any, query: Any, least: Any, limit: Any) -> None:
        hit = build.zext(build.icmp_unsigned("!=", write.below(least, limit), INT64(0)), INT64)
        write.update(noted, build.or_, build.shl(hit, build.urem(query, INT64(SET_SIZE))))

    with write.loop(runs.shape[0]) as each:
        fields = (build.load(write.at(runs, each.index, INT64(field))) for field in range(3))
        run = _Run(build.sub(each.index, runs.shape[0]), *fields)
        build.store(active := build.load(left), waiting)
        for noted in hits, in_reach:
            build.store(INT64(0), noted)
        # One or two queries left over go singly.
        tall = build.udiv(build.add(build.ctpop(active), INT64(HEIGHT - 3)), INT64(HEIGHT))
        for height in sorted({HEIGHT, 1}, reverse=True):
            with write.loop(tall if height > 1 else build.ctpop(build.load(waiting))):
                queries = [write.pop_bit(waiting) for _ in range(height)]
                with write.loop(INT64(SET_SIZE // LANES)) as panel:
                    found = products(queries, panel.index, run)
                    for query, dots in zip(queries, found, strict=True):
                        score(query, build.mul(panel.index, INT64(LANES)), run, dots)
        may_leave = build.and_(holds(run, RunKind.LEVELS), build.not_(in_full))
        staying = build.load(build.select(has_numbers, in_reach, hits))
        build.store(build.select(may_leave, staying, active), left)
    return build.load(hits)
