"""Puts into a wheel what every first run would otherwise make: parse tables, and optimised kernels for x86-64 Linux.

They are entries of the cache, named by what they are made from. Where one does not fit, it is never looked for.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Prebuild(BuildHookInterface):
    def initialize(self, version, build_data):
        self._cache = tempfile.TemporaryDirectory()
        if version == "editable":  # its source is about to change
            return
        settings = {"XDG_CACHE_HOME": self._cache.name, "TACHECK_OPTIMISE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run(
            [sys.executable, "-m", "tacheck.apps.warm"], cwd=self.root, env=os.environ | settings, check=True
        )
        build_data["force_include"][str(Path(self._cache.name, "tacheck"))] = "tacheck/prebuilt"

    def finalize(self, version, build_data, artifact_path):
        self._cache.cleanup()
