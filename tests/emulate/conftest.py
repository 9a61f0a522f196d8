"""`stepgemm emulate`, on the programs of this folder or on a few lines of CUDA."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("STEPGEMM", ROOT / "build-test/cuda/stepgemm")).absolute()


@pytest.fixture
def emulate(tmp_path):
    def run(*arguments, code=0, **environment):
        result = subprocess.run(
            [PROGRAM, "emulate", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"CUDA_VISIBLE_DEVICES": ""} | environment,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert result.returncode == code, result.stdout + result.stderr
        return result

    return run
