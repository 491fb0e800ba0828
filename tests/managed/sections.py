"""Reads a text file of this folder, in which each section begins with a line `## title`."""

import re
from pathlib import Path


def sections_in(name):
    parts = re.split(r"^## (.*)\n", Path(__file__).with_name(name).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))
