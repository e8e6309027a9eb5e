"""Which spellings of a label are one class."""

import re
from collections import defaultdict

from repset.arrays import Ints
from repset.errors import listing, warn
from repset.tables.formats import are_boolean

# Where case carries meaning: single letters, symbols such as Co and CO, genotypes such as AaBb.
_CODE = re.compile(r"(?!no$|ok$)(..?|((.)\3)+)")


def class_names(labels: list[str], counts: Ints) -> list[str]:
    """For each of the sorted labels, the name of its class: its commonest spelling."""
    spellings = defaultdict(list)
    for code, label in enumerate(labels):
        spellings[re.sub(r"^(-?\d+)\.0+$", r"\1", label.casefold())].append(code)
    names, merged, apart = labels.copy(), [], []
    for key, codes in spellings.items():
        if len(codes) == 1:
            continue
        variants = [labels[code] for code in codes]
        if _CODE.fullmatch(key) and key.islower() and not are_boolean(set(spellings)):
            apart += variants
            continue
        merged += variants
        for code in codes:
            names[code] = labels[max(codes, key=lambda other: int(counts[other]))]
    if merged:
        warn(f"The labels {listing(merged)} are counted together where they spell the same thing.")
    if apart:
        warn(
            f"The labels {listing(apart)} differ only in case. In such short codes case can "
            "matter, so they are separate classes; if they are not, spell them alike."
        )
    return names
