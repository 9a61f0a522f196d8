"""Deletes each wait, arrival and fence of a step in turn. The emulator must miss none of them."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from workbench import ROOT, fault_of, line_at, sources_of

SWEPT_STEPS = [12, 13, 17]

# A line may matter in only one of these: a short ring, the selector's own choice, or few rows.
RUNS = [{}, {"constants": {}}, {"constants": {}, "shape": "8x392x2064"}]

# A statement that only calls a function with such a word in its name, from its first character.
SYNCHRONIZATION = re.compile(
    r"(?<![\w:.\]>])(?:[\w\[\]<>, ]*?[\w\]>](?:::|\.|->))*"
    r"\w*(?:wait|arrive|fence|commit|(?<!a)sync)\w*(?:<[^;()]*>)?\([^;{}]*\);"
)


class Statement(NamedTuple):
    source: Path
    line: int
    begin: int
    end: int
    text: str


def synchronizations(text):
    code = re.sub(r"//.*", lambda comment: " " * len(comment[0]), text)
    return list(SYNCHRONIZATION.finditer(code))


def own_sources_of(step):
    """A header that an earlier swept step includes is swept there."""
    earlier = SWEPT_STEPS[: SWEPT_STEPS.index(step)]
    swept = {source for other in earlier for source in sources_of(other)}
    return [source for source in sources_of(step) if source not in swept]


def statements_of(step):
    for source in own_sources_of(step):
        text = (ROOT / source).read_text()
        for match in synchronizations(text):
            yield Statement(source, line_at(text, match.end()), *match.span(), match[0].strip())


def test_the_sweep_finds_every_form_of_call():
    calls = [
        "__syncthreads();",
        "ptx::wgmma_wait_group<kDepth - 1>(partial[i % 2]);",
        "ptx::mbarrier_arrive_expect_tx(\n    full, sizeof(shared.a[0]));",
        "StagingTile<kRows, kColumns>::wait_until_free();",
        "shared.staging[warp].wait_until_free();",
    ]
    others = "void wait_until_free() {\n  ptx::st_async(to, full);  // no __syncwarp();\n"
    text = others + "".join(f"  if (lane < kBlocks) {call}\n" for call in calls)
    assert [match[0].strip() for match in synchronizations(text)] == calls


@pytest.mark.parametrize("step", SWEPT_STEPS)
def test_the_whole_step_passes(workbench, step):
    assert list(statements_of(step))
    for run in RUNS:
        result = workbench.run(step, **run)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("step", "statement"),
    [
        pytest.param(step, statement, id=f"{step}-{statement.source.name}-{statement.line}")
        for step in SWEPT_STEPS
        for statement in statements_of(step)
    ],
)
def test_a_deletion_is_caught(workbench, step, statement):
    workbench.splice(statement.source, statement.begin, statement.end, ";")
    for run in RUNS:
        result = workbench.run(step, **run)
        if fault_of(result):
            return
        assert result.returncode == 0, result.stderr
    pytest.fail(f"{statement.source}:{statement.line} is needless, or the emulator is blind to it")
