"""Gives each planted bug of tests/emulate/programs to a card, compute-sanitizer and the emulator.

Run it on a Hopper card: python3 scripts/scorecard.py STEPGEMM COMMIT > results/scorecard.json
"""

import datetime
import json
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
WORKERS = 16


def run(*command: str | Path, seconds: int | None = None) -> subprocess.CompletedProcess[str]:
    """The exit code is negative if the time ran out, or a signal ended the program."""
    limit = ["timeout", "--signal=KILL", str(seconds)] if seconds else []
    return subprocess.run([*limit, *command], capture_output=True, text=True, check=False)


def build(source: Path, bug: int, folder: Path) -> Path:
    program = folder / f"{source.stem}{bug}"
    run(*NVCC, f"-DBUG={bug}", source, "-o", program).check_returncode()
    return program


def outcome(result: subprocess.CompletedProcess[str], expected: str) -> str:
    if result.returncode == -9:
        return "a hang"
    if result.returncode < 0 or "error" in result.stderr:
        return "an error"
    return "the right result" if result.stdout == expected else "a wrong result"


def reports(tool: str, program: Path) -> bool:
    found = re.compile(
        r"^========= (?!COMPUTE-SANITIZER|\w+ SUMMARY|Error: process|Target)\S", re.M
    )
    output = run("compute-sanitizer", "--tool", tool, program, seconds=TOOL_SECONDS).stdout
    return bool(found.search(output))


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
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(WORKERS) as pool:
        built = list(pool.map(lambda case: build(case[0], case[1], Path(folder)), cases))
        faults = pool.map(lambda case: fault_of_emulator(stepgemm, *case[:2]), cases)
        # One at a time, so that the card's timing is that of an ordinary run.
        on_card = {}
        expected = ""
        for (_, bug, _), program in zip(cases, built, strict=True):
            result = run(program, seconds=CARD_SECONDS)
            expected = expected if bug else result.stdout
            on_card[program] = outcome(result, expected)
            print(f"{program.name}: {on_card[program]}", file=sys.stderr)
        # A kernel that hangs takes the card's time from the others, so those go last.
        reported: dict[tuple[str, Path], bool] = {}
        for hangs in (False, True):
            runs = [(t, p) for p in built for t in TOOLS if (on_card[p] == "a hang") == hangs]
            reported |= dict(zip(runs, pool.map(lambda each: reports(*each), runs), strict=True))
            print(f"{len(reported)} runs of compute-sanitizer", file=sys.stderr)
    rows = [
        {
            "program": source.name,
            "bug": bug,
            "mistake": mistake,
            "card": on_card[program],
            "emulator": fault,
            "sanitizer": [tool for tool in TOOLS if reported[tool, program]],
        }
        for (source, bug, mistake), program, fault in zip(cases, built, faults, strict=True)
    ]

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
