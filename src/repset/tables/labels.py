"""Which spellings of a label are one class."""

import re
import unicodedata
from collections import defaultdict

from repset.arrays import Ints
from repset.errors import listing, warn
from repset.tables.formats import are_boolean

# Where case carries meaning: single letters, symbols such as Co and CO, genotypes such as AaBb.
_CODE = re.compile(r"(?!no$|ok$)(..?|((.)\3)+)")


def class_names(labels: list[str], counts: Ints) -> list[str]:
    """For each of the sorted labels, the name of its class: its commonest spelling."""
    spellings = defaultdict(list)
    # An accent may be a character of its own, and a letter may be typed in full width.
    plain = [unicodedata.normalize("NFKC", label) for label in labels]
    for code, label in enumerate(plain):
        spellings[re.sub(r"^(-?\d+)\.0+$", r"\1", label.casefold())].append(code)
    names, merged, apart = labels.copy(), [], []
    for key, codes in spellings.items():
        if len(codes) == 1:
            continue
        variants = [labels[code] for code in codes]
        by_case = len({plain[code] for code in codes}) > 1
        if by_case and _CODE.fullmatch(key) and key.islower() and not are_boolean(set(spellings)):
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
