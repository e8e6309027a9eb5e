"""Exact distance queries. Every method in repset finds its neighbours here.

A query screens, then verifies:

1. `sketch` turns the numbers into short vectors, of floats or bytes, on chosen `axes`, and adds a
   byte for each of the `levels`. They bound every distance from below, and most from above.
   `quantising` keeps bytes within what the processor can sum.
2. `tree` packs the sketches of nearby rows into leaves, inside nested boxes.
3. `walk` takes a `group` of nearby queries through the boxes that they can reach.
4. `tile` scores a leaf's rows against several queries at once, in vector registers.
5. For the rows that pass, the group's upper bounds narrow each radius, or count a row outright.
   Those left in doubt go on a shortlist, and `exact` computes their distances, in float64.
6. One of the `collectors` records them.

The bounds only settle what is certain, so the answer is that of a plain search.
`Search` is the way in. A `SubsetTree` serves methods that add or remove one row at a time.
"""

from repset.neighbors.exact import TIE, distance, pairwise
from repset.neighbors.farthest import farthest, farthest_pair
from repset.neighbors.pool import SubsetTree, admit, closest, evict, make_pool
from repset.neighbors.search import Neighbors, Pairs, Search, comes_before
from repset.neighbors.votes import Vote, vote

__all__ = [
    "TIE",
    "Neighbors",
    "Pairs",
    "Search",
    "SubsetTree",
    "Vote",
    "admit",
    "closest",
    "comes_before",
    "distance",
    "evict",
    "farthest",
    "farthest_pair",
    "make_pool",
    "pairwise",
    "vote",
]
