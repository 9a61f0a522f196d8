"""The planted bugs, and who found them."""

from pathlib import Path
from typing import Any

from report.errors import ReportError
from report.markdown import table
from report.project import Project
from report.results import read_document

FIELDS = {"program", "bug", "mistake", "card", "sanitizer", "emulator"}
RIGHT = "the right result"


def read_cases(project: Project) -> list[dict[str, Any]]:
    document = read_document(project.root / "results/scorecard.json", "stepgemm-scorecard")
    cases: list[dict[str, Any]] = document.get("cases", [])
    if not cases or not all(case.keys() >= FIELDS for case in cases):
        raise ReportError(f"results/scorecard.json needs cases with {', '.join(sorted(FIELDS))}")
    return cases


def telling_tools(bug: dict[str, Any], cases: list[dict[str, Any]]) -> list[str]:
    """Those that report the bug's program only when the bug is in it."""
    correct = [case for case in cases if case["program"] == bug["program"] and not case["bug"]]
    return [tool for tool in bug["sanitizer"] if all(tool not in c["sanitizer"] for c in correct)]


def scorecard(project: Project, _page: Path) -> str:
    cases = read_cases(project)
    rows = [
        {
            "Program": f"`{case['program']}` {case['bug']}",
            "The mistake": case["mistake"].replace("_", "\\_"),
            "The card gave": case["card"],
            "compute-sanitizer": ", ".join(telling_tools(case, cases))
            or ("unclear" if case["sanitizer"] else "missed"),
            "`emulate`": case["emulator"].replace("_", "\\_") or "**missed**",
        }
        for case in cases
        if case["bug"]
    ]
    return table(rows, text_columns=len(rows[0]))


def totals(project: Project, _page: Path) -> str:
    cases = read_cases(project)
    bugs = [case for case in cases if case["bug"]]
    correct = [case for case in cases if not case["bug"]]

    def alarms(among: list[dict[str, Any]], tool: str) -> int:
        return sum(bool(case[tool]) for case in among)

    found = sum(bool(telling_tools(case, cases)) for case in bugs)
    return (
        f"Of {len(bugs)} planted bugs, `emulate` named {alarms(bugs, 'emulator')} and "
        f"compute-sanitizer {found}, with {alarms(bugs, 'sanitizer') - found} more unclear. "
        "The card gave the right result for "
        f"{sum(case['card'] == RIGHT for case in bugs)}. Of the {len(correct)} correct programs, "
        f"`emulate` blamed {alarms(correct, 'emulator')} and compute-sanitizer "
        f"{alarms(correct, 'sanitizer')}."
    )
