"""What all methods share: parameters, input, canonical order, result and record.

A method subclasses `Sampler` and fills one hook, which takes `Rows` and returns a `Choice`.
"""

from repset.sampler.base import DistanceSampler, Sampler
from repset.sampler.census import Census
from repset.sampler.chain import Chain
from repset.sampler.choice import Choice, Made
from repset.sampler.data import Data, read_data, target_of
from repset.sampler.parameters import (
    Between,
    Count,
    DistanceParameters,
    Seeded,
    Share,
    TableParameters,
)
from repset.sampler.rows import Rows
from repset.sampler.strategy import Cleaner, OverSampler, UnderSampler

__all__ = [
    "Between",
    "Census",
    "Chain",
    "Choice",
    "Cleaner",
    "Count",
    "Data",
    "DistanceParameters",
    "DistanceSampler",
    "Made",
    "OverSampler",
    "Rows",
    "Sampler",
    "Seeded",
    "Share",
    "TableParameters",
    "UnderSampler",
    "read_data",
    "target_of",
]
