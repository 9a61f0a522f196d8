#!/usr/bin/env python3
"""Keeps a window of a GPU trace, small enough to commit and to draw. The summary stays whole."""

import argparse
import json
from pathlib import Path
from typing import Any

NANOSECONDS_IN_MICROSECOND = 1000


def cut(text: str, first: int, cycles: int) -> str:
    trace = json.loads(text)
    about = trace["otherData"]
    if (about["format"], about["format_version"], about["device"]) != ("stepgemm-trace", 1, "gpu"):
        raise ValueError("it is not a GPU trace of version 1")
    summary = about["summary"]
    nanoseconds_in_cycle = summary["nanoseconds"] / summary["cycles"] or 1

    def microseconds(cycle: int) -> float:
        return float(round(cycle * nanoseconds_in_cycle) / NANOSECONDS_IN_MICROSECOND)

    names: list[dict[str, Any]] = [event for event in trace["traceEvents"] if event["ph"] == "M"]
    slices = []
    for event in trace["traceEvents"]:
        if event["ph"] != "X":
            continue
        begin = max(event["args"]["cycle"], first)
        end = min(event["args"]["cycle"] + event["args"]["cycles"], first + cycles)
        if begin < end:
            times = {
                "ts": microseconds(begin),
                "dur": round(microseconds(end) - microseconds(begin), 3),
                "args": {"cycle": begin, "cycles": end - begin},
            }
            slices.append(event | times)
    if not slices:
        raise ValueError(f"the window is empty: the block ran for {summary['cycles']} cycles")
    lines = ",\n".join(json.dumps(event, separators=(",", ":")) for event in names + slices)
    return f'{{"traceEvents": [\n{lines}\n],\n"otherData": {json.dumps(about, indent=1)}}}\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="written by stepgemm trace")
    parser.add_argument("first", type=int, help="the window's first cycle")
    parser.add_argument("cycles", type=int, help="the window's length")
    parser.add_argument("out", type=Path, help="such as results/traces/NAME.json")
    options = parser.parse_args()
    try:
        if options.out.exists() and options.out.samefile(options.trace):
            raise ValueError("the output is the same file")
        text = cut(options.trace.read_text(encoding="utf-8"), options.first, options.cycles)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(text, encoding="utf-8")
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.exit(2, f"cannot cut {options.trace}: {error}\n")


if __name__ == "__main__":
    main()
