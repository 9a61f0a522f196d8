"""Installs a copy of the checkout in each way of docs/use/install.md, and deletes the copy."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("STEPGEMM_TOOLS", ROOT / ".tools")).resolve()
NOT_SOURCES = (".git", ".tools", "build", "build-*", "__pycache__", ".*_cache")
# With the flags and the folder's depth of test.sh's own build, ccache has every object already.
LIKE_THE_TEST_BUILD = "-Dwerror=true"
WHEEL_BUILD = "build-install/wheel"


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Installations:
    def __init__(self, folder):
        self.folder = folder
        self.root, self.tools = ROOT, TOOLS
        self.prefix = folder / "moved"
        self.venvs = {source: folder / source for source in ("git", "wheel")}
        self.environment = {
            "PATH": f"{os.defpath}:/usr/local/bin",
            "STEPGEMM_CACHE": str(folder / "kernels"),
        }
        self.for_building = os.environ | {
            "TMPDIR": str(folder),
            "CCACHE_BASEDIR": str(folder),
            "STEPGEMM_TOOLS": str(TOOLS),
        }

    def run(self, *command, **environment):
        """As a user would: elsewhere, and with none of the variables that test.sh sets."""
        return check(*command, cwd=self.folder, env=self.environment | environment)

    def tree(self, kind):
        if kind == "prefix":
            return self.prefix
        (package,) = self.venvs[kind].glob("lib/python3.*/site-packages/stepgemm")
        return package

    def command(self, kind):
        return (self.prefix if kind == "prefix" else self.venvs[kind]) / "bin/stepgemm"

    def pip_install(self, source, *arguments):
        # PyTorch is the package set's, so pip need not fetch it.
        venv = self.venvs[source]
        check(TOOLS / "torch/bin/python", "-m", "venv", "--system-site-packages", venv)
        check(venv / "bin/pip", "install", *arguments, env=self.for_building)


def commit_all(folder):
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    check(*git, "init")
    check(*git, "add", "--all")
    check(*git, "commit", "--no-gpg-sign", "--message=A copy")
    return check(*git, "rev-parse", "HEAD").strip()


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    made = Installations(tmp_path_factory.mktemp("install"))
    copy, first_place, pip_cache = (made.folder / name for name in ("copy", "prefix", "pip"))
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(*NOT_SOURCES))
    commit = commit_all(copy)

    check(copy / "scripts/install.sh", first_place, LIKE_THE_TEST_BUILD, env=made.for_building)
    first_place.rename(made.prefix)

    # pip keeps the wheel that it builds from a commit, which saves building another.
    made.pip_install(
        "git",
        f"git+{copy.as_uri()}@{commit}",
        f"--cache-dir={pip_cache}",
        f"--config-settings=build-dir={WHEEL_BUILD}",
        f"--config-settings=setup-args={LIKE_THE_TEST_BUILD}",
    )
    shutil.rmtree(copy)
    (wheel,) = pip_cache.rglob("stepgemm-*.whl")
    made.pip_install("wheel", "--no-index", wheel)
    return made
