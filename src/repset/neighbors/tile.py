"""The innermost loop: several queries against the rows of a leaf, held in vector registers.

A sketch is a list of 32-bit words. Each holds one float or, on a processor that can multiply them
four at a time, four bytes. Among categories it holds 32 bits.
"""

from collections.abc import Callable
from functools import reduce
from itertools import chain
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from repset.neighbors.instructions import SET_SIZE
from repset.neighbors.writer import FLOAT, INT32, INT64, Writer, instruction
from repset.runtime.compiling import has_feature

HAS_VNNI = has_feature("avx512vnni")
# Six queries by four registers fill 24 of AVX-512's 32, and six by two 12 of AVX2's 16.
HEIGHT = 6
REGISTER, REGISTERS = (16, 4) if HAS_VNNI else (8, 2)
LANES = REGISTER * REGISTERS

# One side of a product of bytes is unsigned, so the rows' bytes are stored with this added.
BYTE_OFFSET = 128
# The largest size of a byte. Without VNNI, two products must fit in 16 bits. 0 rules bytes out.
MAX_BYTE = 127 if HAS_VNNI else 79 if has_feature("avx2") else 0

FLOATS, WORDS = ir.VectorType(FLOAT, REGISTER), ir.VectorType(INT32, REGISTER)
MINUS_TWO = FLOATS([-2.0] * REGISTER)


def _add_float_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    return write.add_product(sums, *(write.ir.bitcast(words, FLOATS) for words in (rows, query)))


def _add_byte_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    if HAS_VNNI:
        return write.call("llvm.x86.avx512.vpdpbusd.512", WORDS, sums, rows, query)
    bytes_, halves = (ir.VectorType(ir.IntType(32 // n), n * REGISTER) for n in (4, 2))
    factors = (write.ir.bitcast(words, bytes_) for words in (rows, query))
    pairs = write.call("llvm.x86.avx2.pmadd.ub.sw", halves, *factors)
    ones = halves([1] * halves.count)
    return write.ir.add(sums, write.call("llvm.x86.avx2.pmadd.wd", WORDS, pairs, ones))


def _add_bit_products(write: Writer, sums: Any, rows: Any, query: Any) -> Any:
    shared = write.call(f"llvm.ctpop.v{REGISTER}i32", WORDS, write.ir.and_(rows, query))
    return write.ir.add(sums, shared)


@instruction(numba.int64, inline=False)
def screen(
    write: Writer,
    panels: Any,
    squares: Any,
    leaf: Any,
    words: Any,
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

    def next_query() -> Any:
        bits = build.load(waiting)
        build.store(build.and_(bits, build.sub(bits, INT64(1))), waiting)
        return build.cttz(bits, cgutils.false_bit)

    def registers(kind: Any, start: Any) -> list[Any]:
        first = build.bitcast(start, kind.as_pointer())
        return [build.gep(first, [INT64(index)]) for index in range(REGISTERS)]

    def products(queries: list[Any], panel: Any) -> list[list[Any]]:
        starts = [write.at(words, build.load(write.at(rows, query))) for query in queries]
        dots = [[write.variable(FLOATS(None)) for _ in range(REGISTERS)] for _ in queries]

        def add_up(kind: Any, add: Callable[..., Any]) -> None:
            sums = [[write.variable(kind(None)) for _ in range(REGISTERS)] for _ in queries]
            with write.loop(words.shape[1]) as loop:
                places = registers(WORDS, write.at(panels, leaf, panel, loop.index))
                line = [write.load(WORDS, place) for place in places]
                for start, totals in zip(starts, sums, strict=True):
                    word = write.broadcast(build.load(build.gep(start, [loop.index])), REGISTER)
                    for total, part in zip(totals, line, strict=True):
                        build.store(add(write, build.load(total), part, word), total)
            for total, dot in zip(map(build.load, chain(*sums)), chain(*dots), strict=True):
                build.store(total if kind == FLOATS else build.sitofp(total, FLOATS), dot)

        with build.if_else(in_bits) as (with_bits, otherwise):
            with with_bits:
                add_up(WORDS, _add_bit_products)
            with otherwise, build.if_else(in_bytes) as (with_bytes, with_floats):
                with with_bytes:
                    if MAX_BYTE:
                        add_up(WORDS, _add_byte_products)
                with with_floats:
                    add_up(FLOATS, _add_float_products)
        return [list(map(build.load, line)) for line in dots]

    def score(query: Any, lane: Any, dots: list[Any]) -> None:
        terms, places = (
            registers(FLOATS, write.at(*at, lane)) for at in [(squares, leaf), (scores, query)]
        )
        found = []
        for dot, term, place in zip(dots, terms, places, strict=True):
            found.append(write.add_product(write.load(FLOATS, term), dot, MINUS_TWO))
            write.store(found[-1], place)
        under = write.below(reduce(write.least, found), build.load(write.at(limits, query)))
        hit = build.zext(build.icmp_unsigned("!=", under, INT64(0)), INT64)
        write.update(hits, build.or_, build.shl(hit, build.urem(query, INT64(SET_SIZE))))

    # One or two queries left over go singly.
    tall = build.udiv(build.add(build.ctpop(active), INT64(HEIGHT - 3)), INT64(HEIGHT))
    for height in HEIGHT, 1:
        with write.loop(tall if height > 1 else build.ctpop(build.load(waiting))):
            queries = [next_query() for _ in range(height)]
            with write.loop(INT64(SET_SIZE // LANES)) as panel:
                for query, dots in zip(queries, products(queries, panel.index), strict=True):
                    score(query, build.mul(panel.index, INT64(LANES)), dots)
    return build.load(hits)
