"""Gives each planted bug of tests/emulate/programs to a card, compute-sanitizer and the emulator.

Run it on a Hopper card: python3 scripts/scorecard.py STEPGEMM COMMIT > results/scorecard.json
"""

import datetime
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[1] / "tests/emulate/programs"
TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
NVCC = ("nvcc", "-std=c++20", "-gencode=arch=compute_90a,code=sm_90a", "-lineinfo", "-lcuda")
CARD_SECONDS = 5
TOOL_SECONDS = 20


def run(*command: str | Path, seconds: int | None = None) -> subprocess.CompletedProcess[str]:
    """The exit code is negative if the time ran out, or a signal ended the program."""
    limit = ["timeout", "--signal=KILL", str(seconds)] if seconds else []
    return subprocess.run([*limit, *command], capture_output=True, text=True, check=False)


def build(source: Path, bug: int, folder: Path) -> Path:
    program = folder / f"{source.stem}{bug}"
    run(*NVCC, f"-DBUG={bug}", source, "-o", program).check_returncode()
    return program


def outcome_on_card(program: Path, expected: str) -> str:
    result = run(program, seconds=CARD_SECONDS)
    if result.returncode == -9:
        return "a hang"
    if result.returncode < 0 or "error" in result.stderr:
        return "an error"
    return "the right result" if result.stdout == expected else "a wrong result"


def tools_that_report(program: Path) -> list[str]:
    found = re.compile(
        r"^========= (?!COMPUTE-SANITIZER|\w+ SUMMARY|Error: process|Target)\S", re.M
    )
    return [
        tool
        for tool in TOOLS
        if found.search(
            run("compute-sanitizer", "--tool", tool, program, seconds=TOOL_SECONDS).stdout
        )
    ]


def fault_of_emulator(stepgemm: str, source: Path, bug: int) -> str:
    errors = run(stepgemm, "emulate", source, f"-DBUG={bug}").stderr
    named = re.search(r"kernel fault: (.*?)(, in |$)", errors, re.M)
    return named[1] if named else ""


def main(stepgemm: str, commit: str) -> None:
    bugs = sorted(
        (source, int(number), mistake)
        for source in PROGRAMS.glob("*.cu")
        for number, mistake in re.findall(r"// BUG (\d+): (.*)", source.read_text())
    )
    # The correct programs go through the same, to show any false alarm.
    cases = sorted(bugs + [(source, 0, "") for source in {source for source, _, _ in bugs}])
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        built = list(pool.map(lambda case: build(case[0], case[1], Path(folder)), cases))
        faults = list(pool.map(lambda case: fault_of_emulator(stepgemm, *case[:2]), cases))
        rows = []
        expected = ""
        # One at a time, so that the card's timing is that of an ordinary run.
        for (source, bug, mistake), program, fault in zip(cases, built, faults, strict=True):
            expected = expected if bug else run(program).stdout
            card = outcome_on_card(program, expected)
            rows.append(
                {
                    "program": source.name,
                    "bug": bug,
                    "mistake": mistake,
                    "card": card,
                    "emulator": fault,
                }
            )
        # A kernel that hangs takes the card's time from the others, so those go last.
        for hangs in (False, True):
            chosen = [i for i, row in enumerate(rows) if (row["card"] == "a hang") == hangs]
            for i, tools in zip(
                chosen, pool.map(lambda i: tools_that_report(built[i]), chosen), strict=True
            ):
                rows[i]["sanitizer"] = tools

    card, driver = (
        run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
        .stdout.strip()
        .split(", ")
    )
    environment = {
        "card": card,
        "driver": driver,
        "sanitizer": run("compute-sanitizer", "--version").stdout.splitlines()[-1],
        "commit": commit,
        "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
    }
    document = {
        "format": "stepgemm-scorecard",
        "version": 1,
        "environment": environment,
        "cases": rows,
    }
    print(json.dumps(document, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
