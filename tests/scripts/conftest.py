"""A checkout that has the real scripts, a tiny program, and an installer that needs no network."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# All that the scripts may assume of a machine. Nothing that downloads is among them.
UTILITIES = (
    "ar as awk bash cat chmod cp cut dirname du env find flock grep ld ldd ln ls mkdir mv"
    " realpath rm sha256sum sort strip touch uname"
)
MESON_BUILD = """
project('tiny', 'cpp')
library = shared_library('answer', 'answer.cpp')
executable('stepgemm', 'main.cpp', link_with: library)
"""
MAIN = r"""
#include <stdio.h>
#include <unistd.h>
int answer();
int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) printf("%s\n", arguments[i]);
  return access("marker", F_OK) == 0 ? answer() : 0;
}
"""


def build_tool(name):
    """The system's, or the one that test.sh has installed."""
    installed = Path(os.environ.get("STEPGEMM_TOOLS", ROOT / ".tools")) / "build/bin"
    found = shutil.which(name) or shutil.which(name, path=installed)
    return found or pytest.fail(f"{name} is missing: run ./test.sh")


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "my checkout"
        self.bin = folder / "bin"
        self.tools = folder / "cache/stepgemm-tools"
        self.installs = folder / "installs"
        self.environment = {"PATH": str(self.bin), "XDG_CACHE_HOME": str(folder / "cache")}

        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        for name in ("run.sh", "meson.options"):
            shutil.copy(ROOT / name, self.root)
        for name in ("bench", "cli", "common", "results", "sass_tools", "steps", "tests"):
            (self.root / name).mkdir()
        (self.root / "meson.build").write_text(MESON_BUILD)
        (self.root / "main.cpp").write_text(MAIN)
        (self.root / "answer.cpp").write_text("int answer() { return 42; }")

        self.bin.mkdir()
        for name in UTILITIES.split():
            (self.bin / name).symlink_to(shutil.which(name))
        self.command("g++", f'exec "{os.environ.get("CXX", shutil.which("g++"))}" "$@"')
        self.installs.touch()
        self.installer("micromamba")

    def command(self, name, body):
        path = self.bin / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # It may be a link to the system's own.
        path.write_text(f"#!/usr/bin/env bash\n{body}\n")
        path.chmod(0o755)

    def installer(self, name, last_line=""):
        tools = " ".join(f"'{build_tool(tool)}'" for tool in ("meson", "ninja", "pkg-config"))
        self.command(
            name,
            f"""while [[ $1 != --prefix ]]; do shift; done
            echo chatter; echo "${{2##*/}}" >>'{self.installs}'
            mkdir "$2" "$2/bin" && ln -s {tools} "$2/bin" || exit
            {last_line}""",
        )

    def toolkit(self, release):
        folder = self.folder / f"cuda-{release}"
        self.command(folder / "bin/nvcc", f"echo 'Cuda compilation tools, release {release}, V0'")
        (folder / "include").mkdir()
        for header in ("cuda_runtime.h", "nvrtc.h", "cublasLt.h"):
            (folder / "include" / header).touch()
        return str(folder)

    def installed(self):
        return self.installs.read_text().split()

    def run(self, script, *arguments, **environment):
        return subprocess.run(
            [self.root / script, *arguments],
            cwd=self.folder,
            env=self.environment | environment,
            capture_output=True,
            text=True,
        )

    def shell(self, commands, **environment):
        """Runs commands that use the scripts' functions."""
        self.command(
            self.root / "try.sh",
            f"set -euo pipefail; source '{self.root}/scripts/lib/build.sh'; {commands}",
        )
        return self.run("try.sh", **environment)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)
