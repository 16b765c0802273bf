"""Installs the project and its tools into .venv, and runs the tests. Any arguments are for pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts" if sys.platform == "win32" else "bin") / "python"


def install():
    stamp = HOME / "installed"
    if not stamp.exists() or stamp.stat().st_mtime < (ROOT / "pyproject.toml").stat().st_mtime:
        venv.create(HOME, with_pip=True, symlinks=os.name == "posix")
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[dev]"], cwd=ROOT, check=True)
        stamp.touch()


if __name__ == "__main__":
    install()
    if sys.argv[1:] != ["--only-install"]:
        command = [PYTHON, "-m", "pytest", "-n", "auto", "--dist", "worksteal", *sys.argv[1:]]
        sys.exit(subprocess.call(command, cwd=ROOT, env={**os.environ, "PYTHONUTF8": "1"}))
