"""What is installed works alone, on the emulator."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "library/examples"
CXX = shutil.which(os.environ.get("CXX", "g++"))
EVERY_KIND = pytest.mark.parametrize("kind", ["prefix", "git", "wheel"])
TORCH_SCRIPT = Path(__file__).with_name("multiply_tensors.py")


def binaries(tree):
    files = [path for path in tree.rglob("*") if path.is_file()]
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def tool(installed, package_set, name):
    return shutil.which(name, path=installed.tools / package_set / "bin") or shutil.which(name)


@pytest.mark.parametrize("kind", ["prefix", "wheel"])
def test_a_program_builds_with_pkg_config(installed, kind, tmp_path):
    lib = installed.tree(kind) / "lib"
    flags = installed.run(
        *(tool(installed, "build", "pkg-config"), "--cflags", "--libs", "stepgemm"),
        PKG_CONFIG_PATH=str(lib / "pkgconfig"),
    )
    program = tmp_path / "multiply"
    installed.run(
        *(CXX, "-std=c++17", "-Wall", "-Wextra", "-Werror", EXAMPLES / "multiply.cpp"),
        *(*shlex.split(flags), f"-Wl,-rpath,{lib}", "-o", program),
    )
    assert installed.run(program).endswith(", correct\n")


def test_a_program_builds_with_cmake(installed, tmp_path):
    cmake = tool(installed, "cmake", "cmake")
    installed.run(
        *(cmake, "-S", EXAMPLES, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={installed.prefix}"),
        *("-GNinja", f"-DCMAKE_MAKE_PROGRAM={tool(installed, 'build', 'ninja')}"),
        CXX=CXX,
    )
    installed.run(cmake, "--build", tmp_path)
    assert installed.run(tmp_path / "multiply").endswith(", correct\n")


def test_cmake_refuses_a_release_that_is_too_old(installed, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user NONE)\n"
        "find_package(stepgemm 999 REQUIRED)\n"
    )
    with pytest.raises(AssertionError, match="considered but not accepted"):
        installed.run(
            *(tool(installed, "cmake", "cmake"), "-S", tmp_path, "-B", tmp_path / "build"),
            *("-GNinja", f"-DCMAKE_MAKE_PROGRAM={tool(installed, 'build', 'ninja')}"),
            f"-DCMAKE_PREFIX_PATH={installed.prefix}",
        )


@pytest.mark.parametrize("kind", ["git", "wheel"])
def test_a_python_script_multiplies(installed, kind):
    package = installed.run(installed.venvs[kind] / "bin/python", TORCH_SCRIPT)
    assert Path(package.strip()).parent == installed.tree(kind)
    assert (installed.tree(kind) / "py.typed").exists()


@EVERY_KIND
def test_the_command_multiplies(installed, kind):
    arguments = ("run", "07", "--shape", "64x128x256", "--device", "emulator", "--json")
    assert json.loads(installed.run(installed.command(kind), *arguments))["passed"]


@pytest.mark.parametrize("kind", ["prefix", "wheel"])
def test_the_other_commands_find_their_files(installed, kind):
    command = installed.command(kind)
    assert "promotion" in installed.run(command, "list")
    assert "+++ steps/05_pipeline/kernel.cu" in installed.run(command, "diff", "05")
    assert str(installed.tree(kind) / "share/stepgemm") in installed.run(command, "doctor")


@pytest.mark.parametrize("kind", ["prefix", "wheel"])
@pytest.mark.parametrize("name", ["01-transposed", "16-yield"])
def test_an_exercise_can_be_solved(installed, kind, name, tmp_path):
    def exercise(*words):
        return installed.run(installed.command(kind), "exercise", *words, "--dir", tmp_path)

    assert f": stepgemm exercise check {name}" in exercise("start", name)
    for file, text in json.loads(exercise("solution", "--json"))["files"].items():
        (tmp_path / name / file).write_text(text)
    assert f"{name} is solved" in exercise("check")


def test_the_python_command_passes_on_a_failure(installed):
    result = subprocess.run([installed.command("wheel"), "run", "99"], capture_output=True)
    assert result.returncode == 2


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-", ">log", ">&{pipe}"])
def test_the_python_command_reports_a_failed_write(installed, redirection, tmp_path):
    reading, pipe = os.pipe()
    os.close(reading)
    script = f'ulimit -f 0; exec "$0" list {redirection.format(pipe=pipe)}'
    command = ["bash", "-c", script, installed.command("wheel")]
    assert subprocess.run(command, cwd=tmp_path, pass_fds=[pipe]).returncode == 2


@pytest.mark.parametrize("kind", ["prefix", "wheel"])
def test_every_kernel_header_and_suite_is_installed(installed, kind):
    def sources(root):
        patterns = ("steps/**/*.cu", "bench/**/*.cu", "cli/**/*.cu", "*/**/*.cuh", "bench/**/*.csv")
        found = {path.relative_to(root) for pattern in patterns for path in root.glob(pattern)}
        return {path for path in found if path.parts[0] in ("steps", "common", "bench", "cli")}

    wanted = sources(installed.root)
    assert Path("bench/check/check_kernel.cu") in wanted
    assert sources(installed.tree(kind) / "share/stepgemm") == wanted


@pytest.mark.parametrize("kind", ["prefix", "wheel"])
def test_libraries_are_its_own_or_the_systems_basic_ones(installed, kind):
    tree = installed.tree(kind)
    basic = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
    assert {tree / "bin/stepgemm", tree / "lib/libstepgemm.so.0"} <= set(binaries(tree))
    for binary in binaries(tree):
        dynamic = installed.run("readelf", "--dynamic", binary)
        for paths in re.findall(r"\((?:RPATH|RUNPATH)\).*\[(.*)\]", dynamic):
            assert all(path.startswith("$ORIGIN") for path in paths.split(":")), (binary, paths)
        loaded = installed.run("ldd", binary)
        assert "not found" not in loaded
        for name, path in re.findall(r"(\S+) => (\S+)", loaded):
            place = Path(path).resolve()
            assert not place.is_relative_to(installed.tools), (binary, place)
            assert place.is_relative_to(tree) or basic.match(name), (binary, place)


def test_the_library_exports_nothing_of_its_dependencies(installed):
    library = installed.prefix / "lib/libstepgemm.so"
    symbols = installed.run("nm", "--dynamic", "--defined-only", "--demangle", library)
    assert "stepgemm::gemm(" in symbols
    assert not re.findall(r".*(?:fmt::|boost::|nlohmann::| cuda[A-Z]).*", symbols)
    assert "libfmt" not in installed.run("ldd", library)
