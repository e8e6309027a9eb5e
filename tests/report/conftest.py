from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


class Page(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, path):
        super().__init__()
        self.source = Path(path).read_text("utf-8")
        self.elements, self.texts, self.pictures = [], [], {}
        self._tag, self._in_svg = None, False
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._tag = tag
        if tag == "svg":
            self._in_svg = True
            self.pictures[self.text_of("h2")[-1]] = self._words = []

    def handle_endtag(self, tag):
        self._in_svg &= tag != "svg"

    def handle_data(self, text):
        if text := text.strip():
            self.texts.append((self._tag, text))
            if self._in_svg:
                self._words.append(text)

    def text_of(self, tag):
        return [text for inside, text in self.texts if inside == tag]


@pytest.fixture
def read_page():
    return Page


@pytest.fixture
def shop(command):
    """A small mixed table, also saved as shop.csv in the folder where commands run."""
    rng = np.random.default_rng(0)
    left = np.arange(120) % 4 == 0
    table = pd.DataFrame(
        {
            "spent": (rng.normal(50, 10, 120) + 15 * left).round(2),
            "plan": rng.choice(["basic", "plus"], 120),
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 900, 120),
            "left": np.where(left, "yes", "no"),
        }
    )
    table.to_csv("shop.csv", index=False)
    return table
