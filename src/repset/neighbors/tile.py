"""The innermost loop: queries against the rows of a leaf, held in vector registers.

A sketch is a list of 32-bit words. Each holds one float or, on a processor that can multiply them
four at a time, four bytes. Among categories it holds 32 bits.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba.core import cgutils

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
# The words in a run, whose count of bits must fit a byte. All queries take one run before the next,
# so it stays in the fastest cache.
RUN = 24

# The largest size of a byte, or 0 for no bytes. One side of a product is unsigned, so the rows'
# bytes are stored with this added. In a short sum, two such products must fit.
MAX_BYTE = 127 if HAS_VNNI else 90 if HAS_SHORT_SUMS else 0

FLOATS, WORDS = ir.VectorType(FLOAT, REGISTER), ir.VectorType(INT32, REGISTER)
BYTES, HALVES = (ir.VectorType(ir.IntType(32 // n), n * REGISTER) for n in (4, 2))
BYTE_SUMS, BIT_SUMS = (HALVES, BYTES) if HAS_SHORT_SUMS else (WORDS, WORDS)
MINUS_TWO = FLOATS([-2.0] * REGISTER)


def _add_float_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    return write.add_product(sums, *(write.ir.bitcast(words, FLOATS) for words in (rows, query)))


def _add_byte_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    if HAS_VNNI:
        return write.call("llvm.x86.avx512.vpdpbusd.512", WORDS, sums, rows, query)
    factors = (write.ir.bitcast(words, BYTES) for words in (rows, query))
    return write.ir.add(sums, write.call("llvm.x86.avx2.pmadd.ub.sw", HALVES, *factors))


def _add_bit_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    shared = write.ir.bitcast(write.ir.and_(rows, query), sums.type)
    name = f"llvm.ctpop.v{sums.type.count}{sums.type.element.intrinsic_name}"
    return write.ir.add(sums, write.call(name, sums.type, shared))


def _total(write: Writer, sums: Any) -> Any:
    """The total of each word's sums, as floats."""
    if sums.type == BYTES:
        sums = write.call("llvm.x86.avx2.pmadd.ub.sw", HALVES, sums, BYTES([1] * BYTES.count))
    if sums.type == HALVES:
        sums = write.call("llvm.x86.avx2.pmadd.wd", WORDS, sums, HALVES([1] * HALVES.count))
    return sums if sums.type == FLOATS else write.ir.sitofp(sums, FLOATS)


class _Run(NamedTuple):
    number: Any
    first: Any
    stop: Any


@contextmanager
def _runs(write: Writer, n_words: Any) -> Iterator[_Run]:
    """Loop over the runs of a sketch. Without short sums, it is all one."""
    if not HAS_SHORT_SUMS:
        yield _Run(INT64(0), INT64(0), n_words)
        return
    with cgutils.for_range_slice(write.ir, INT64(0), n_words, INT64(RUN)) as (first, number):
        stop = write.call("llvm.smin.i64", INT64, write.ir.add(first, INT64(RUN)), n_words)
        yield _Run(number, first, stop)


@instruction(numba.int64, inline=False)
def screen(
    write: Writer,
    panels: Any,
    squares: Any,
    leaf: Any,
    words: Any,
    starts: Any,
    in_bytes: Any,
    in_bits: Any,
    rows: Any,
    limits: Any,
    active: Any,
    scores: Any,
) -> Any:
    """Score a leaf for the `active` queries, and return those with a score under their limit.

    Query i has the sketch q = `words[rows[i]]`. Each row r of the leaf is a column of a panel, and
    gets its entry of `squares` less 2 q·r in `scores[i]`. Query 64 is a spare that pads a tile.
    """
    build = write.ir
    waiting, hits = write.variable(active), write.variable(INT64(0))

    def registers(kind: Any, start: Any) -> list[Any]:
        first = build.bitcast(start, kind.as_pointer())
        return [build.gep(first, [INT64(index)]) for index in range(REGISTERS)]

    def products(queries: list[Any], panel: Any, run: _Run) -> list[list[Any]]:
        sketches = [build.load(write.at(rows, query)) for query in queries]
        dots = [[write.variable(FLOATS(None)) for _ in range(REGISTERS)] for _ in queries]

        def word_of(array: Any, row: Any, place: Any) -> Any:
            return write.broadcast(build.load(write.at(array, row, place)), REGISTER)

        def add_up(kind: Any, add: Callable[..., Any], is_offset: bool = False) -> None:
            sums = []
            for row in sketches:
                start = word_of(starts, row, run.number) if is_offset else WORDS(None)
                sums.append([write.variable(build.bitcast(start, kind)) for _ in range(REGISTERS)])
            with cgutils.for_range(build, run.stop, start=run.first) as loop:
                places = registers(WORDS, write.at(panels, leaf, panel, loop.index))
                line = [write.load(WORDS, place) for place in places]
                for row, totals in zip(sketches, sums, strict=True):
                    word = word_of(words, row, loop.index)
                    for total, part in zip(totals, line, strict=True):
                        build.store(add(write, build.load(total), part, word), total)
            for total, dot in zip(chain(*sums), chain(*dots), strict=True):
                build.store(_total(write, build.load(total)), dot)

        with build.if_else(in_bits) as (with_bits, otherwise):
            with with_bits:
                add_up(BIT_SUMS, _add_bit_products)
            with otherwise, build.if_else(in_bytes) as (with_bytes, with_floats):
                with with_bytes:
                    if MAX_BYTE:
                        add_up(BYTE_SUMS, _add_byte_products, is_offset=True)
                with with_floats:
                    add_up(FLOATS, _add_float_products)
        return [list(map(build.load, line)) for line in dots]

    def score(query: Any, lane: Any, run: _Run, dots: list[Any]) -> None:
        own, is_first = write.at(scores, query, lane), build.icmp_signed("==", run.first, INT64(0))
        terms = registers(FLOATS, build.select(is_first, write.at(squares, leaf, lane), own))
        found = []
        for dot, term, place in zip(dots, terms, registers(FLOATS, own), strict=True):
            found.append(write.add_product(write.load(FLOATS, term), dot, MINUS_TWO))
            write.store(found[-1], place)
        under = write.below(reduce(write.least, found), build.load(write.at(limits, query)))
        hit = build.zext(build.icmp_unsigned("!=", under, INT64(0)), INT64)
        write.update(hits, build.or_, build.shl(hit, build.urem(query, INT64(SET_SIZE))))

    # One or two queries left over go singly.
    tall = build.udiv(build.add(build.ctpop(active), INT64(HEIGHT - 3)), INT64(HEIGHT))
    with _runs(write, words.shape[1]) as run:
        build.store(active, waiting)
        build.store(INT64(0), hits)
        for height in sorted({HEIGHT, 1}, reverse=True):
            with write.loop(tall if height > 1 else build.ctpop(build.load(waiting))):
                queries = [write.pop_bit(waiting) for _ in range(height)]
                with write.loop(INT64(SET_SIZE // LANES)) as panel:
                    found = products(queries, panel.index, run)
                    for query, dots in zip(queries, found, strict=True):
                        score(query, build.mul(panel.index, INT64(LANES)), run, dots)
    return build.load(hits)
