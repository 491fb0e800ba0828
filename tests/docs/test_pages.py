"""The examples in the README and docs/architecture.md do what they say, and no link is broken."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import same_in_python_batches

ROOT = Path(__file__).parents[2]
README, ARCHITECTURE = ROOT / "README.md", ROOT / "docs" / "architecture.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```\w*\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page):
    return FENCED.findall(page.read_text())


def run(command, script, folder, *flags):
    (folder / "example.py").write_text(script)
    words = [sys.executable, "-m", "runner", command, "example.py", "--eager", "--workers", "2"]
    return subprocess.run([*words, *flags], cwd=folder, capture_output=True, text=True, check=True)


def test_the_readmes_example_runs_in_python_batches_and_prints_what_is_shown(tmp_path):
    script, session, *_ = blocks(README)
    printed = run("submit", script, tmp_path, "--report", "report.json").stdout
    assert printed == session.partition("\n")[2]
    (loop,) = json.loads((tmp_path / "report.json").read_text())["loops"]
    assert loop["in_python_batches"] > 0.9 * loop["rounds"]["python"], loop["serial_reason"]


def test_the_excerpts_of_the_architecture_are_in_the_real_output(tmp_path):
    marked = r"<!-- (?:dump: )?([\w-]+) -->\n```\n(.*?)```"
    excerpts = dict(re.findall(marked, ARCHITECTURE.read_text(), re.DOTALL))
    assert list(excerpts) == ["lowering", "saturation", "batches", "lanes", "explain"]
    dumps = [f"--dump={name}" for name in excerpts if name != "explain"]
    done = run("explain", blocks(ARCHITECTURE)[0], tmp_path, "--lanes=4", *dumps)
    for name, excerpt in excerpts.items():
        dump = done.stderr.partition(f"--- after {name}\n")[2].partition("\n--- ")[0] + "\n"
        rest = done.stdout if name == "explain" else dump
        for part in re.split(r"^ *\.\.\.\n", excerpt, flags=re.MULTILINE):
            assert part in rest, f"the excerpt of {name} is out of date"
            rest = rest.partition(part)[2]


def test_the_architectures_loop_goes_to_python_batches_with_a_library_call():
    (test,) = re.findall(r"Let the first test be `(.+?)`", ARCHITECTURE.read_text())
    script = re.sub(r"if .*:", test, blocks(ARCHITECTURE)[0], count=1).replace("_000_000", "000")
    loops = same_in_python_batches("import scipy.stats\n" + script)
    assert loops.in_python_batches > 2900


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\(docs/(.+?)\)", README.read_text(), re.MULTILINE)
    assert sorted(listed) == [page.name for page in PAGES[1:]]
