"""What all samplers share: canonical order, the result and the record.

A method subclasses `Sampler` and fills one hook, which takes `Rows` and returns a `Choice`.
"""

from repset.parameters import Count, Seeded
from repset.sampler.base import DistanceSampler, Sampler
from repset.sampler.chain import Chain
from repset.sampler.choice import Choice, Synthetic
from repset.sampler.rows import ClassCounts, Rows
from repset.sampler.strategy import Cleaner, OverSampler, UnderSampler

__all__ = [
    "Chain",
    "Choice",
    "ClassCounts",
    "Cleaner",
    "Count",
    "DistanceSampler",
    "OverSampler",
    "Rows",
    "Sampler",
    "Seeded",
    "Synthetic",
    "UnderSampler",
]
