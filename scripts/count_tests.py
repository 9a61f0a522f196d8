"""Prints how many cases of a JUnit file passed, failed and were skipped."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return "failed"
    if "skipped" in children or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def main(path: str) -> None:
    try:
        counts = Counter(map(outcome, ElementTree.parse(path).iter("testcase")))
    except (OSError, ElementTree.ParseError) as error:
        sys.exit(f"cannot read the test report {path}: {error}")
    if not counts:
        sys.exit(f"no test ran: {path} is empty")
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main(sys.argv[1])
