"""Edits a copy of the steps, and runs them on the emulator."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("STEPGEMM", ROOT / "build-test/cuda/stepgemm")).absolute()

# Ragged on every side, with several tiles for each block.
SHAPE = "250x392x656"
# From step 09 on a selector picks these. A short ring goes round several times.
TILING = {"kBlockM": 128, "kBlockN": 128, "kStages": 2, "kClusterBlocks": 2}
FIRST_STEP_WITH_SELECTOR = 9
# The decoding kernel's tiles have a fixed width, and its clusters split K.
DECODE_STEP = 17
DECODE_TILING = {"kBlockM": 32, "kStages": 2, "kSplit": 2}
# Its kernels are not persistent, so it takes no --sms.
QUANTIZE_STEP = 20


def kernel_of(step):
    """The path of a step's kernel, from the root."""
    (kernel,) = ROOT.glob(f"steps/{step:02}_*/kernel.cu")
    return kernel.relative_to(ROOT)


def with_headers(kernels):
    """These files, and the steps' headers that they include, directly or not."""
    sources = list(kernels)
    for source in sources:
        for name in re.findall(r'^#include "(steps/.+)"', (ROOT / source).read_text(), re.M):
            if Path(name) not in sources:
                sources.append(Path(name))
    return sources


def sources_of(step):
    """A step's kernels, of which only the quantizers have several, and their headers."""
    kernels = sorted((ROOT / kernel_of(step)).parent.glob("*.cu"))
    return with_headers(kernel.relative_to(ROOT) for kernel in kernels)


def line_at(text, offset):
    return text.count("\n", 0, offset) + 1


def constants_of(step):
    if step == DECODE_STEP:
        return DECODE_TILING
    text = (ROOT / kernel_of(step)).read_text()
    constants = TILING if step >= FIRST_STEP_WITH_SELECTOR else {}
    return {name: value for name, value in constants.items() if f"int {name} =" in text}


class Workbench:
    def __init__(self, folder):
        assert PROGRAM.exists(), f"{PROGRAM} is missing: run ./test.sh, or set STEPGEMM"
        self.folder = folder
        for part in ("steps", "common/ptx", "common/emulator"):
            shutil.copytree(ROOT / part, folder / part)
        self.environment = os.environ | {
            "STEPGEMM_ROOT": str(folder),
            "STEPGEMM_CACHE": str(folder / "cache"),
        }

    def places(self, step, text):
        """Each file and offset at which the step's sources have `text`."""
        places = [
            (source, match.start())
            for source in sources_of(step)
            for match in re.finditer(re.escape(text), (self.folder / source).read_text())
        ]
        assert places, f"{text!r} is gone from {kernel_of(step)} and its headers: update this test"
        return places

    def lines_with(self, step, text):
        """Each as `FILE:LINE:`, which is how a diagnosis names it."""
        return [
            f"{source}:{line_at((self.folder / source).read_text(), offset)}:"
            for source, offset in self.places(step, text)
        ]

    def replace(self, step, old, new):
        (source, offset), *others = self.places(step, old)
        assert not others, f"{old!r} is at {self.lines_with(step, old)}: make this test pick one"
        self.splice(source, offset, offset + len(old), new)

    def splice(self, source, begin, end, new):
        text = (self.folder / source).read_text()
        (self.folder / source).write_text(text[:begin] + new + text[end:])

    def run(self, step, *options, shape=SHAPE, constants=None, under=()):
        constants = constants_of(step) if constants is None else constants
        command = [*under, PROGRAM, "run", step, "--device", "emulator"]
        command += [] if step == QUANTIZE_STEP else ["--sms", 2]
        command += ["--shape", shape, *options]
        for name, value in constants.items():
            command += ["--set", f"{name}={value}"]
        return subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=900,
        )


def fault_of(result):
    """The name in the headline of a diagnosis, or None."""
    headline = re.search(r"^Kernel fault: (.+?)(, in (block|the launch) .+)?$", result.stderr, re.M)
    is_diagnosis = headline and result.returncode == 1 and "\n  Likely fix: " in result.stderr
    return headline[1] if is_diagnosis else None
