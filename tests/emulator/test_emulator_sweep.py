"""Deletes each wait, arrival and fence of the kernels in turn. The emulator must miss none."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from workbench import ROOT, SHAPE, TILING, fault_of, line_at, sources_of, with_headers

LAST_STEP = 24
LIBRARY_KERNEL = Path("steps/options/kernel.cu")


class Run(NamedTuple):
    step: int
    shape: str = SHAPE
    constants: dict | None = None  # the workbench's short ring. {} leaves them to the selector
    kernel: Path | None = None

    def sources(self):
        if self.step == LAST_STEP:  # which launches the kernels of the one before it too
            return sources_of(LAST_STEP) + sources_of(LAST_STEP - 1)
        return with_headers([self.kernel]) if self.kernel else sources_of(self.step)

    def on(self, workbench):
        options = ["--kernel", self.kernel] if self.kernel else []
        return workbench.run(self.step, *options, shape=self.shape, constants=self.constants)


# A line may matter in only one of these. It is tried in those that include its file, in this order.
RUNS = {
    "12": Run(12),
    "13": Run(13),
    "17": Run(17),
    "17 with few rows": Run(17, "8x392x2064", {}),
    # Some rows of A are never loaded.
    "19 with few rows": Run(19, "24x648x400", TILING | {"kBlockM": 64, "kClusterBlocks": 1}),
    "19": Run(19),
    "dense block scales": Run(13, kernel=LIBRARY_KERNEL),
    # The second consumer skips tiles, and the queue goes round.
    "14": Run(14, "200x648x400:200,0,17,130"),
    # A group ends within a warp's rows.
    "15": Run(15, "200x648x400:200,0,17,130"),
    "any width": Run(
        15,
        "200x328x144:200,0,17",
        {"kBlockM": 64, "kBlockN": 96, "kClusterBlocks": 1, "kWidths": 3},
        LIBRARY_KERNEL.with_name("any_width.cu"),
    ),
    "zeros in the padding": Run(
        14, "200x136x144:200,0,17", TILING | {"kLayout": 1, "kClearsPadding": 1}, LIBRARY_KERNEL
    ),
    "18": Run(18, "250x392x400:400,0,130"),
    "21": Run(21, "130x136x912", {"kBlockM": 128, "kBlockN": 128, "kSplit": 3}),
    "22": Run(22, "200x256x384:2of3", {}),
    "23": Run(23, "200x256x384:2of3", {"kStages": 2}),
    "23 with few tokens": Run(23, "20x256x384:2of3", {"kStages": 2}),
    "24": Run(24, "20x256x384:2of3", {}),
    "24 with one token": Run(24, "1x128x512:2of3", {"kSplit": 2}),
    "20": Run(20, "130x136x272"),
    "20 per row": Run(20, "3x8x8208", kernel=Path("steps/20_quantize/per_row.cu")),
}

# A statement that only calls a function with such a word in its name, from its first character.
SYNCHRONIZATION = re.compile(
    r"(?<![\w:.\]>])(?:[\w\[\]<>, ]*?[\w\]>](?:::|\.|->))*"
    r"\w*(?:wait|arrive|release|fence|commit|finish|(?<!a)sync)\w*(?:<[^;()]*>)?\([^;{}]*\);"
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


def statements():
    for source in dict.fromkeys(source for run in RUNS.values() for source in run.sources()):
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
        "consumer.release(consumer.read.stage);",
    ]
    others = "void wait_until_free() {\n  ptx::st_async(to, full);  // no __syncwarp();\n"
    text = others + "".join(f"  if (lane < kBlocks) {call}\n" for call in calls)
    assert [match[0].strip() for match in synchronizations(text)] == calls


def test_no_file_from_step_13_on_is_left_out():
    """The library runs no earlier step's kernel, and their headers come with the includes."""
    files = [path.relative_to(ROOT) for path in ROOT.glob("steps/*/*.cu*")]
    shipped = [file for file in files if file.parent.name >= "13"]
    expected = {file for file in shipped if synchronizations((ROOT / file).read_text())}
    assert Path("steps/14_grouped_contiguous/main_loop.cuh") in expected
    assert expected <= {statement.source for statement in statements()}


@pytest.mark.parametrize("name", RUNS)
def test_the_whole_kernel_passes(workbench, name):
    result = RUNS[name].on(workbench)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "statement",
    list(statements()),
    ids=lambda it: f"{it.source.parent.name[:2]}-{it.source.name}-{it.line}",
)
def test_a_deletion_is_caught(workbench, statement):
    workbench.splice(statement.source, statement.begin, statement.end, ";")
    for run in RUNS.values():
        if statement.source in run.sources():
            result = run.on(workbench)
            if fault_of(result):
                return
            assert result.returncode == 0, result.stderr
    pytest.fail(f"{statement.source}:{statement.line} is needless, or the emulator is blind to it")
