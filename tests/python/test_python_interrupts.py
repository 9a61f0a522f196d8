"""Ctrl-C during a call on the CPU. Each case has a process of its own, which sends it to itself."""

import pytest
from programs import python

# Left alone, each of these calls would run for many minutes.
PROGRAM = """
import contextlib, io, os, signal, threading, time
import stepgemm, torch

# A shell's background job inherits a SIGINT that is ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
a = torch.ones({groups}, {rows}, 8192, dtype=torch.bfloat16)
b = torch.ones(2048, 8192, dtype=torch.bfloat16).expand({groups}, -1, -1)
out = torch.full(({groups}, {rows}, 2048), 7, dtype=torch.bfloat16)
said = io.StringIO()

def interrupt():
    while not ({when}):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)

for attempt in range({attempts}):
    start = time.monotonic()
    threading.Thread(target=interrupt).start()
    try:
        with contextlib.redirect_stderr(said):
            stepgemm.batched_gemm(a, b, out)
    except KeyboardInterrupt:
        print("stopped", bool((out == 7).all()))
print(said.getvalue().count("emulates"))
"""


@pytest.mark.parametrize(
    ("groups", "rows", "when"),
    [
        pytest.param(1, 8192, "(out[0, 0] != 7).any()", id="in a launch"),
        pytest.param(4096, 1, "(out[1] != 7).any()", id="in a later launch of a batch"),
    ],
)
def test_the_output_is_as_it_was(groups, rows, when):
    program = PROGRAM.format(groups=groups, rows=rows, when=when, attempts=1)
    assert python("-c", program).startswith("stopped True\n")


def test_a_long_call_says_once_that_it_is_emulated():
    program = PROGRAM.format(groups=1, rows=8192, when="time.monotonic() > start + 4", attempts=2)
    assert python("-c", program) == "stopped True\nstopped True\n1\n"


def test_a_call_stops_while_its_kernel_compiles(tmp_path):
    compiler = tmp_path / "endless-compiler"
    compiler.write_text('#!/bin/sh\ntouch "$0.began"\nwhile kill -0 $PPID; do sleep 1; done\n')
    compiler.chmod(0o755)
    when = f"os.path.exists('{compiler}.began')"
    program = PROGRAM.format(groups=1, rows=8, when=when, attempts=1)
    output = python("-c", program, STEPGEMM_CXX=str(compiler), STEPGEMM_CACHE=str(tmp_path))
    assert output.startswith("stopped True\n")
