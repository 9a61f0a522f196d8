"""A failed write to standard output or error is an exit of 2."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

PUBLISHED = Path(__file__).parents[2] / "results/h100-ladder.json"
SMALL = ("--shape", "8x8x16")
LIMIT = 2**26  # room for the compiler's files


def spoil(stream, fault):
    if fault == "closed":
        os.close(stream)
    elif fault == "full":
        os.dup2(os.open("/dev/full", os.O_WRONLY), stream)
    elif fault == "pipe":
        reading, writing = os.pipe()
        os.close(reading)
        os.dup2(writing, stream)
    else:
        os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT), stream)
        os.lseek(stream, LIMIT, os.SEEK_SET)
        resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT, LIMIT))


@pytest.fixture(params=["full", "pipe", "closed", "limit"])
def run(stepgemm, request):
    def with_broken(streams, *arguments):
        return subprocess.run(
            [stepgemm.path.absolute(), *map(str, arguments)],
            cwd=stepgemm.folder,
            env=stepgemm.environment,
            capture_output=True,
            text=True,
            preexec_fn=lambda: [spoil(stream, request.param) for stream in streams],
        )

    return with_broken


@pytest.mark.parametrize(
    "command",
    [
        ("--help",),
        ("--version",),
        ("list",),
        ("run", 13, *SMALL),
        ("run", 1, *SMALL, "--json"),
        ("run", 20, *SMALL),
        ("trace", 3, *SMALL),
        ("bench", "--benchmark_list_tests"),
        ("diff", 5),
        ("facts", "formats"),
        ("exercise", "start"),
        ("reproduce", "--from", PUBLISHED),
        ("doctor",),
    ],
    ids=lambda command: " ".join(map(str, command[:2])),
)
def test_standard_output(run, command):
    result = run([1], *command)
    assert result.returncode == 2
    assert "stepgemm: cannot write" in result.stderr


@pytest.mark.parametrize("streams", [[2], [2, 1]])
@pytest.mark.parametrize(
    "command", [("run", 99), ("climb",), ("run", 13, *SMALL), ("run", 1, *SMALL, "--json")]
)
def test_standard_error(run, streams, command):
    assert run(streams, *command).returncode == 2


def test_a_wrong_result_that_cannot_be_told(run, stepgemm):
    stepgemm("exercise", "start", "01-transposed")
    assert run([], "exercise", "check").returncode == 1
    assert run([2], "exercise", "check").returncode == 2


def test_a_broken_stream_that_is_not_needed(run):
    assert run([2], "list").returncode == 0
