"""The benchmark of everything leaves nothing out."""

import re
from pathlib import Path

import repset
from repset.cli import app
from repset.registry import MODELS, SAMPLERS, SPLITTERS

CALLS = (Path(__file__).parents[1] / "benchmarks" / "calls.py").read_text(encoding="utf-8")
NO_CALLS = {"Audit", "InputError", "MEASURES", "RepsetWarning", "Sampler"}


def test_every_public_name_is_timed():
    found = {cls.__name__ for each in (SAMPLERS, SPLITTERS, MODELS) for cls in each.values()}
    named = set(re.findall(r"repset\.(\w+)", CALLS))
    assert set(repset.__all__) - found - named == NO_CALLS


def test_every_command_is_timed():
    commands = {name for name in app if not name.startswith("-")}
    assert commands <= set(re.findall(r'command\("(\w+)', CALLS))
