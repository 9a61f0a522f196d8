"""What the compiler cannot see, because it looks at one file at a time."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = ["sass_tools", "common", "steps", "library", "bench", "cli"]
DEFINITION = re.compile(r"(?:struct|class|union|enum(?: class)?) (?:\S+ )??(\w+) (?:final )?[:{]")
SOURCES = [
    path for layer in LAYERS for path in (ROOT / layer).rglob("*") if path.suffix in (".h", ".cpp")
]


def defined_types(text):
    """With their namespaces. Those in an unnamed one are the file's own."""
    namespaces = []
    for line in text.splitlines():
        if opened := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif "" not in namespaces and (found := DEFINITION.match(line)):
            yield "::".join([*namespaces, found[1]])


def test_no_two_types_have_one_name():
    files = defaultdict(set)
    for path in SOURCES:
        for name in defined_types(path.read_text()):
            files[name].add(path.name)
    assert files["stepgemm::Tensor"] == {"stepgemm.h"}
    assert {name: both for name, both in files.items() if len(both) > 1} == {}


def test_dependencies_point_one_way():
    for path in SOURCES:
        later = LAYERS[LAYERS.index(path.relative_to(ROOT).parts[0]) + 1 :]
        assert not set(re.findall(r'#include "(\w+)/', path.read_text())) & set(later), path
