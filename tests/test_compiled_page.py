"""docs/compiled.md ends with the operation table. With REFRESH_DOCS=1, this test writes it."""

import os
from collections import defaultdict
from pathlib import Path

from runner.ops.catalogue import OPERATIONS

PAGE = Path(__file__).parent.parent / "docs" / "compiled.md"
MARK = "-->\n"


def table():
    groups = defaultdict(set)
    for name in (operation.name for operation in OPERATIONS.values()):
        owner, _, member = name.rpartition(".")
        if not name.replace(".", "").isidentifier():
            groups[0, "operators"].add(name.replace("|", r"\|"))
        else:
            groups[(2, f"`{owner}`") if owner else (1, "builtins")].add(member)
    rows = (
        f"| {group[1]} | {', '.join(f'`{name}`' for name in sorted(groups[group]))} |\n"
        for group in sorted(groups, key=lambda group: (group[0], group[1].lower()))
    )
    return "\n| of | compiled |\n| --- | --- |\n" + "".join(rows)


def test_the_page_lists_exactly_the_operations_of_the_table():
    prose, _, listed = PAGE.read_text().partition(MARK)
    if os.environ.get("REFRESH_DOCS"):
        PAGE.write_text(prose + MARK + (listed := table()))
    assert listed == table(), "run this test with REFRESH_DOCS=1"
