"""docs/sweeps.md, followed from top to bottom, prints what it shows.

A block that starts with a file's name is saved as that file, and a `console` block is run.
"""

import os
import re
import subprocess
from pathlib import Path

from tests.loader.harness import RUNNER

PAGE = Path(__file__).parents[2] / "docs" / "sweeps.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
TYPED = re.compile(r"(?<=^\(Pdb\) ).*\n", re.MULTILINE)


def follow(command, shown, folder):
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | {"PATH": os.pathsep.join([os.path.dirname(RUNNER), os.defpath])},
        input="".join(TYPED.findall(shown)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    pattern = ".*".join(map(re.escape, TYPED.sub("", shown).split("...")))
    assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"$ {command}\n{done.stdout}"
    assert done.returncode == ("Error" in shown), command


def test_the_pages_commands_print_what_it_shows(tmp_path):
    commands = []
    for language, block in FENCED.findall(PAGE.read_text()):
        if name := re.match(r"# (\w+\.\w+)\n", block):
            (tmp_path / name[1]).write_text(block)
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                follow(command, shown, tmp_path)
                commands.append(command)
    assert any("--point" in command for command in commands)
