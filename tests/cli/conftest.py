"""The built program, run in an empty folder on a machine whose GPU, if it has one, is hidden."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Program:
    def __init__(self, variable, default, folder):
        self.path = Path(os.environ.get(variable, ROOT / "build-test" / default / "stepgemm"))
        if not self.path.exists():
            pytest.fail(f"{self.path} is missing: run ./test.sh, or set {variable}")
        self.folder = folder
        self.environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}

    def __call__(self, *arguments, code=0):
        result = subprocess.run(
            [self.path.absolute(), *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert result.returncode == code, result.stdout + result.stderr
        return result

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def gemm_steps(self):
        return [step for step in self.json("list") if step["recipe"]]

    def refuses(self, *arguments):
        """Expects exit code 2, no output and no touched file, and returns the message."""
        before = self.files()
        result = self(*arguments, code=2)
        assert result.stdout == ""
        assert self.files() == before
        return result.stderr

    def files(self):
        paths = filter(Path.is_file, self.folder.rglob("*"))
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


@pytest.fixture
def stepgemm(tmp_path):
    return Program("STEPGEMM", "cuda", tmp_path)


@pytest.fixture
def without_cuda(tmp_path):
    return Program("STEPGEMM_WITHOUT_CUDA", "emulator", tmp_path)


@pytest.fixture(params=["stepgemm", "without_cuda"])
def either_build(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def steps_folder():
    return ROOT / "steps"


@pytest.fixture
def earlier_output(tmp_path):
    """An output file that a refused or failed run must leave as it is."""
    path = tmp_path / "earlier.out"
    path.write_text("an earlier result")
    return path
