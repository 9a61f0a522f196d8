"""The type of each field that the report reads from a JSON file."""

import json
from typing import Any

TEXT, FLAG, NUMBER, WHOLE = "a string", "true or false", "a number", "a whole number"
CONTAINERS: dict[type, str] = {dict: "an object", list: "a list"}
KINDS: dict[str, tuple[type, ...]] = {
    TEXT: (str,),
    FLAG: (bool,),
    NUMBER: (int, float),
    WHOLE: (int,),
    "a whole number or null": (int, type(None)),
    "an object": (dict,),
    "a list": (list,),
}


def fields(kind: str, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), kind)


# A name means the same in the rows of every format. The readers check the figures' signs.
ROW = (
    fields(TEXT, "group shape contender baseline pick name data matrix scaling settings")
    | fields(NUMBER, "unpromoted promoted magnitude per_tensor block")
    | fields(WHOLE, "blocks k table_bytes hints")
    | {"passed": FLAG, "step": "a whole number or null", "constants": {}, "failures": {}}
    | {"configurations": ["a list"]}
)
PLANTED_BUG = fields(TEXT, "program mistake card emulator") | {"bug": WHOLE, "sanitizer": [TEXT]}
HEAT = (
    fields(WHOLE, "m n k expected_rows batch tokens")
    | fields(TEXT, "suite shape work")
    | {"groups": [WHOLE], "microseconds": {}}
)
RESULT_FILE = {
    "environment": fields(TEXT, "card driver cuda cublaslt commit date"),
    "cases": [PLANTED_BUG],
    "rows": [HEAT],
    "layers": [ROW | {"launches": {}}],
} | {
    name: [ROW]
    for name in ("measurements", "sweeps", "growth", "outliers", "calls", "casts", "hot_table")
}
TRACE_FILE = {
    "traceEvents": [{"name": TEXT, "tid": WHOLE, "args": fields(WHOLE, "cycle cycles")}],
    "otherData": {"summary": {"wgmma_in_flight": NUMBER, "warpgroups": [{"activities": {}}]}},
}


def require_types(value: Any, expected: Any, path: str = "") -> None:
    """`expected` is a kind of value, a list of one, or a dict of the fields that may be there."""
    kind = CONTAINERS.get(type(expected), expected)
    if type(value) not in KINDS[kind]:
        found = CONTAINERS.get(type(value)) or json.dumps(value)
        raise ValueError(f"{path or 'the top level'} must be {kind}, but is {found}")
    if isinstance(expected, list):
        for index, item in enumerate(value):
            require_types(item, expected[0], f"{path}[{index}]")
    elif isinstance(expected, dict):
        for name in expected.keys() & value.keys():
            require_types(value[name], expected[name], f"{path}.{name}".lstrip("."))
