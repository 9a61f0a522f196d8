"""Runs the notebooks of the half-day course, from the portable wheel."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
HALF_A_DAY = ["00_fp8", "00_hopper", "01", "02", "03", "04", "05", "06", "07"]
SOURCES = "https://example.invalid/stepgemm"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("notebooks")
    wheels = made / "wheels"
    # With the flags and the folder's depth of test.sh's own build, ccache has most objects already.
    build = ROOT / "build-install/portable"
    shutil.rmtree(build, ignore_errors=True)  # pip cannot use its build folder a second time
    like_the_test_build = [f"-Cbuild-dir={build}", "-Csetup-args=-Dwerror=true"]
    subprocess.run([ROOT / "scripts/wheel.sh", wheels, *like_the_test_build], check=True)
    (wheel,) = wheels.glob("stepgemm-*-abi3-manylinux_2_35_*.whl")
    url = wheel.as_uri().replace(os.uname().machine, "{machine}")
    options = ["--wheel", url, "--sources", SOURCES]
    subprocess.run([ROOT / "scripts/notebooks.sh", made, *options], check=True)
    return made


def read(folder, name):
    (file,) = folder.glob(f"{name}*.ipynb")
    return nbformat.read(file, nbformat.NO_CONVERT)


def execute(notebook, folder):
    """Returns what each cell printed, by its source."""
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return {cell.source: "".join(each.get("text", "") for each in cell.outputs) for cell in cells}


def solution(name):
    command = [os.environ["STEPGEMM"], "exercise", "solution", name, "--json"]
    return json.loads(subprocess.check_output(command))


def test_every_lesson_has_a_valid_notebook_whose_links_lead_somewhere(folder):
    assert len(list(folder.glob("*.ipynb"))) == 2 + len(list(ROOT.glob("steps/*/README.md")))
    for file in folder.glob("*.ipynb"):
        notebook = read(folder, file.stem)
        nbformat.validate(notebook)
        text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        links = re.findall(r"\]\(([^)#\s]+)", re.sub(r"(?s)```.*?```", "", text))
        assert links and all(link.startswith("https://") for link in links), file
        ours = [link.removeprefix(f"{SOURCES}/") for link in links if link.startswith(SOURCES)]
        assert all((ROOT / link).exists() for link in ours)


@pytest.mark.parametrize("name", HALF_A_DAY)
def test_a_notebook_runs_and_shows_its_pictures_and_diagnoses(folder, name):
    notebook = read(folder, name)
    printed = execute(notebook, folder)
    assert str(folder / "stepgemm-course") in printed[notebook.cells[0].source]
    assert any(
        "image/svg+xml" in each.get("data", {})
        for cell in notebook.cells
        for each in cell.get("outputs", [])
    )
    for source, output in printed.items():
        if source.startswith("!stepgemm run"):
            assert "passed" in output or "Kernel fault" in output or "FAILED" in output, source
        if source.startswith("!stepgemm exercise check"):
            assert solution(source.split()[-1])["fails_with"] in output


def test_an_edit_in_a_cell_solves_an_exercise(folder, tmp_path):
    notebook, files = read(folder, "04"), solution("04-load")["files"]
    start = "%%writefile exercises/04-load/kernel.cu\n"
    (cell,) = [cell for cell in notebook.cells if cell.source.startswith(start)]
    cell.source = start + files["kernel.cu"]
    assert "04-load is solved" in execute(notebook, tmp_path)["!stepgemm exercise check 04-load"]


def test_no_notebook_is_overwritten(folder):
    result = subprocess.run([ROOT / "scripts/notebooks.sh", folder], capture_output=True, text=True)
    assert result.returncode == 2 and "is there already" in result.stderr
