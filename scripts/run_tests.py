"""Runs the tests and linters of a finished build, a part on each core. test.sh starts this."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

# What --quick leaves out: the parts and the cases with one of these in their name.
SLOW = """
    tests/emulate tests/install tests/notebooks tests/site tests/scripts nvcc lint
    Schedules AnySchedule AnyOrderOfWarps KernelsThatFit WithOptions WithOutput Registers Traced
    01_naive 02_shared_tiles test_standard_output test_no_kernel_kills
    WithRelu DeviceCheck BothChecks EveryRecipeIsExact test_cli_example test_an_alternative_applies
    test_emulator_mutations test_emulator_sweep test_cli_exercise_catalog test_cli_course
    test_cli_sass test_cli_trace test_cli_counters test_cli_bf16 test_cli_released
    test_ladder_checks test_python_compile test_python_programs test_python_values
    test_python_interrupts test_python_triton test_python_peer_calls test_report_pictures
"""
# The package set whose Python runs a folder of tests, unless that is `python`.
PYTHON_SETS = {"python": "torch", "site": "browser", "notebooks": "notebook"}
PYTEST_FOUND_NOTHING = 5


class Part(NamedTuple):
    name: str
    command: list[str | Path]
    report: Path | None = None  # in JUnit's format
    is_filtered: bool = False  # so it may have no case


class Choice(NamedTuple):
    pattern: str
    left_out: list[str]

    def takes(self, part: str, has_cases: bool) -> bool:
        is_left_out = any(word in part for word in self.left_out)
        return not is_left_out and (has_cases or self.pattern in part)

    def cases_of(self, part: str) -> str:
        """What a case's name must hold. Neither framework matches whole paths."""
        return "" if self.pattern in part else self.pattern.rpartition(".py::")[2].split("/")[-1]


def meson_parts(build: Path, choice: Choice) -> Iterator[Part]:
    for number, test in enumerate(json.loads((build / "meson-info/intro-tests.json").read_text())):
        is_gtest = test["protocol"] == "gtest"
        name = os.path.relpath(test["cmd"][0], build) if is_gtest else test["name"]
        if not choice.takes(name, is_gtest):
            continue
        # Meson would take a crashed test's cases from the file that its last run left.
        (build / f"{test['name']}.xml").unlink(missing_ok=True)
        command = ["meson", "test", "-C", build, "--no-rebuild", "--print-errorlogs", test["name"]]
        command += [f"--logbase=part{number}", "--max-lines=1000"]
        cases = choice.cases_of(name)
        if is_gtest:
            left_out = ":".join(f"*{word}*" for word in choice.left_out)
            command += [f"--test-args=--gtest_brief=1 '--gtest_filter=*{cases}*-{left_out}'"]
        yield Part(name, command, build / f"meson-logs/part{number}.junit.xml", bool(cases))


def pytest_parts(build: Path, tools: Path, choice: Choice) -> Iterator[Part]:
    for folder in sorted({file.parent for file in Path("tests").glob("*/test_*.py")}):
        if not choice.takes(f"{folder}/", has_cases=True):
            continue
        python = tools / PYTHON_SETS.get(folder.name, "python") / "bin/python"
        report = build / f"pytest-{folder.name}.xml"
        cases = choice.cases_of(f"{folder}/")
        terms = re.findall(r"[\w.\[\]-]+", cases) + [f"not {word}" for word in choice.left_out]
        command: list[str | Path] = [python, "-m", "pytest", "--quiet", "-rfEs", folder]
        command += [f"--junitxml={report}", "--tb=short", "-k", " and ".join(terms)]
        if folder.name == "python":
            command = [
                "env",
                f"PYTHONPATH={build}/library/python:{tools}/triton:{tools}/transformers",
                *command,
            ]
        yield Part(str(folder), command, report, bool(cases))


def outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in children or case.get("status") == "notrun" else "passed"


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "failed", "skipped"))


def run(part: Part) -> Counter[str]:
    """A part that fails counts as at least one failure, whatever its report says."""
    start = time.monotonic()
    if part.report:
        part.report.unlink(missing_ok=True)
    result = subprocess.run(part.command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = result.stdout.decode(errors="replace")
    counts = Counter(passed=int(not part.report and result.returncode == 0))
    try:
        if part.report:
            counts = Counter(map(outcome, ElementTree.parse(part.report).iter("testcase")))
    except (OSError, ElementTree.ParseError) as error:
        output += f"cannot read the test report {part.report}: {error}\n"
        counts["failed"] = 1
    if part.is_filtered and not counts.total() and result.returncode in (0, PYTEST_FOUND_NOTHING):
        return counts
    if result.returncode != 0 or not counts.total():
        counts["failed"] = max(counts["failed"], 1)
    line = f"{part.name}: {summary(counts)}, in {time.monotonic() - start:.0f} s\n"
    sys.stderr.write(output + line if counts["failed"] else line)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(prog="./test.sh")
    parser.add_argument("--quick", action="store_true", help="leave out the slow tests")
    parser.add_argument("pattern", nargs="?", default="", help="in the name of a part or a case")
    arguments = parser.parse_args()
    choice = Choice(arguments.pattern, SLOW.split() if arguments.quick else [])
    build, tools = Path(os.environ["STEPGEMM"]).parent, Path(os.environ["STEPGEMM_TOOLS"])

    # The parts that can use several cores come last, and take up those that fall free.
    parts = [*pytest_parts(build, tools, choice), *meson_parts(build, choice)]
    if choice.takes("lint", has_cases=False):
        parts.append(Part("lint", ["scripts/lint.sh"]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(run, parts))

    for part, counts in zip(parts, results, strict=True):
        if counts["failed"]:
            print(f"stepgemm: failed: {part.name}", file=sys.stderr)
    total = sum(results, Counter[str]())
    if not total:
        parser.error(f"no test has '{choice.pattern}' in its name")
    print(summary(total))
    return int(total["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
