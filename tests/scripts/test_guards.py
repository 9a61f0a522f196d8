"""The checks behind test.sh fail when they should."""

import os
import subprocess
from pathlib import Path

import pytest

import run_tests

SCRIPTS = Path(__file__).parents[2] / "scripts"

CLEAN = 'extern "C" __global__ void gemm(float* d) { d[threadIdx.x] = 1; }'
WARNS = 'extern "C" __global__ void gemm() { int unused; }'
SPILLS = """
extern "C" __global__ void __launch_bounds__(1024) gemm(volatile float* d) {
  float held[128];
  for (int i = 0; i < 128; ++i) held[i] = d[i];
  for (int i = 0; i < 128; ++i) d[i] = held[127 - i];
}
"""
# An accumulator may not be read while a wgmma that writes it is in flight.
SERIALIZES = """
extern "C" __global__ void gemm(volatile float* out, unsigned long long a, int count) {
  float d[4] = {};
  asm volatile("wgmma.fence.sync.aligned;");
  for (int i = 0; i < count; ++i) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e4m3"
                 " {%0, %1, %2, %3}, %4, %4, 1, 1, 1;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a));
    out[i] = d[0];
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
}
"""


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("kernel", "status", "message"),
    [
        (CLEAN, 0, " 0 bytes spill stores"),
        (WARNS, 1, "never referenced"),
        (SPILLS, 1, "spills registers"),
        (SERIALIZES, 1, "performance notice"),
    ],
    ids=["clean", "warns", "spills", "serializes"],
)
def test_kernel_check(tmp_path, kernel, status, message):
    (tmp_path / "kernel.cu").write_text(kernel)
    result = run(SCRIPTS / "check_kernel.sh", tmp_path / "kernel.cu")
    assert result.returncode == status
    assert message in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("name", "text", "linter"),
    [
        ("bad.cuh", "int  x;\n", "clang-format"),
        ("bad.sh", "#!/bin/sh\ncat $1\n", "shellcheck"),
        ("bad.py", "import os\n", "ruff check"),
    ],
)
def test_lint_fails_on_a_planted_fault(tmp_path, name, text, linter):
    (tmp_path / name).write_text(text)
    result = run(SCRIPTS / "lint.sh", tmp_path / name)
    assert result.returncode == 1
    assert f"lint failed: {linter}" in result.stderr


def counts_of(tmp_path, report, status=0, is_filtered=False):
    file = tmp_path / "report.xml"
    command = ["sh", "-c", f'printf %s "$0" >{file}; exit {status}', report]
    return run_tests.summary(run_tests.run(run_tests.Part("part", command, file, is_filtered)))


def test_cases_are_counted_by_outcome(tmp_path):
    report = """<testsuites><testsuite>
             <testcase><system-out/></testcase>
             <testcase><failure/><failure/></testcase><testcase><error/></testcase>
           </testsuite><testsuite>
             <testcase><skipped/></testcase><testcase><skipped/></testcase>
             <testcase status="notrun"/>
           </testsuite></testsuites>"""
    assert counts_of(tmp_path, report) == "1 passed, 2 failed, 3 skipped"


@pytest.mark.parametrize(
    ("report", "status", "is_filtered", "failed"),
    [
        ("<testsuites/>", 0, False, 1),
        ("<testsuites/>", 0, True, 0),
        ("<testsuites/>", 1, True, 1),
        ("<testsuites><testc", 0, True, 1),
        ("<testsuites><testcase/></testsuites>", 1, False, 1),
    ],
)
def test_a_crash_or_an_empty_or_broken_report_is_a_failure(
    tmp_path, report, status, is_filtered, failed
):
    assert f" {failed} failed" in counts_of(tmp_path, report, status, is_filtered)


class TestBuildWithoutCuda:
    @pytest.fixture
    def program(self):
        built = SCRIPTS.parent / "build-test/emulator/stepgemm"
        return os.environ.get("STEPGEMM_WITHOUT_CUDA", built)

    def test_links_no_cuda_library(self, program):
        libraries = run("ldd", program).stdout
        assert "libstdc++" in libraries
        assert not any(name in libraries for name in ("libcu", "libnv", "libbenchmark"))

    def test_runs_the_ladder(self, program):
        result = run(program, "ladder")
        assert result.returncode == 0, result.stdout + result.stderr
        assert "naive" in result.stdout

    def test_refuses_to_time(self, program):
        result = run(program, "bench")
        assert result.returncode == 2
        assert "CUDA" in result.stderr
