"""Puts the real output of the README's first command under it. The command also draws the README's pictures."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
readme = ROOT / "README.md"
text = readme.read_text(encoding="utf-8")
block = re.search(r"```console\n\$ (tacheck .*)\n((?s:.*?))```", text)
command = [sys.executable, "-u", "-m", *shlex.split(block[1])]
output = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
for picture in ("timeline.svg", "graph.svg"):
    (ROOT / picture).replace(ROOT / "docs" / picture)
readme.write_text(text[: block.start(2)] + output.stdout + text[block.end(2) :], encoding="utf-8")
