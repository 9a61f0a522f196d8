"""run.sh and bundle.sh, from another folder, on a checkout whose path has a space."""

import shutil

import pytest

NO_SYSTEM_TOOLKIT = "find_system_toolkit() { return 1; }; "


def test_first_run_sets_up_and_the_second_reuses_it(checkout):
    first = checkout.run("run.sh", STEPGEMM_CUDA="off")
    assert (first.returncode, first.stdout) == (0, "ladder\n"), first.stderr
    assert "installing" in first.stderr
    assert checkout.installed() == ["build"]

    (checkout.bin / "micromamba").unlink()
    (checkout.folder / "marker").touch()
    second = checkout.run("run.sh", "two words", "", "--json", STEPGEMM_CUDA="off")
    assert (second.returncode, second.stdout, second.stderr) == (42, "two words\n\n--json\n", "")


def test_a_broken_source_never_runs_the_old_program(checkout):
    assert checkout.run("run.sh", STEPGEMM_CUDA="off").returncode == 0
    (checkout.root / "main.cpp").write_text("#error planted")
    result = checkout.run("run.sh", STEPGEMM_CUDA="off")
    assert (result.returncode, result.stdout) == (2, "")
    assert "planted" in result.stderr


def test_a_new_toolkit_reconfigures_and_keeps_other_files(checkout):
    assert checkout.run("run.sh", STEPGEMM_CUDA="off").returncode == 0
    (checkout.root / "build/mine.json").touch()
    toolkit = checkout.toolkit("13.1")
    result = checkout.run("run.sh", CUDA_HOME=toolkit)
    assert result.returncode == 0
    assert toolkit in result.stderr
    assert (checkout.root / "build/mine.json").exists()


def test_a_moved_checkout_still_runs(checkout):
    assert checkout.run("run.sh", STEPGEMM_CUDA="off").returncode == 0
    checkout.root = checkout.root.rename(checkout.folder / "moved checkout")
    assert checkout.run("run.sh", STEPGEMM_CUDA="off").stdout == "ladder\n"


@pytest.mark.parametrize("interruption", ["exit 1", "kill -KILL $PPID"])
def test_an_interrupted_installation_starts_afresh(checkout, interruption):
    checkout.installer("micromamba", interruption)
    assert checkout.shell("install_set build").returncode != 0
    checkout.installer("micromamba")
    assert checkout.shell("install_set build; install_set build").returncode == 0
    assert checkout.installed() == ["build", "build"]


def test_a_changed_package_list_is_installed_again(checkout):
    checkout.shell("install_set build")
    (checkout.root / "scripts/packages/build.txt").write_text("meson=2\n")
    checkout.shell("install_set build")
    assert checkout.installed() == ["build", "build"]


def test_runs_at_the_same_time_install_once(checkout):
    assert checkout.shell("install_set build & install_set build; wait $!").returncode == 0
    assert checkout.installed() == ["build"]


def test_a_users_folder_of_the_same_name_is_kept(checkout):
    (checkout.folder / "mine/build").mkdir(parents=True)
    result = checkout.shell("install_set build", STEPGEMM_TOOLS="mine")
    assert result.returncode == 2
    assert "is in the way" in result.stderr


def test_conda_serves_as_the_installer(checkout):
    (checkout.bin / "micromamba").rename(checkout.bin / "conda")
    assert checkout.shell("install_set lint").returncode == 0
    assert checkout.installed() == ["lint"]


class TestFetchingMicromamba:
    @pytest.fixture(autouse=True)
    def serve_it_through_curl(self, checkout):
        served = (checkout.bin / "micromamba").rename(checkout.folder / "served")
        checkout.command("uname", "echo x86_64")
        checkout.command("curl", f'while [[ $1 != --output ]]; do shift; done; cp {served} "$2"')

    def test_a_good_download_is_used(self, checkout):
        checkout.command("sha256sum", "true")
        assert checkout.shell("install_set lint").returncode == 0
        assert checkout.installed() == ["lint"]

    def test_a_wrong_checksum_is_refused(self, checkout):
        assert "wrong checksum" in checkout.shell("install_set lint").stderr
        assert not (checkout.tools / "micromamba").exists()

    def test_no_network_is_explained(self, checkout):
        checkout.command("curl", "exit 6")
        result = checkout.shell("install_set lint")
        assert result.returncode == 2
        assert "check the network" in result.stderr


@pytest.mark.parametrize(("major", "installed"), [(11, ["compiler"]), (12, [])])
def test_only_an_old_compiler_is_replaced(checkout, major, installed):
    checkout.command("g++", f"echo {major}")
    assert checkout.shell("find_compiler").returncode == 0
    assert checkout.installed() == installed


@pytest.mark.parametrize(
    ("command", "has_card", "installed"),
    [
        ("find_toolkit auto", False, []),
        ("find_toolkit auto", True, ["cuda"]),
        ("find_toolkit off", True, []),
        ("require_toolkit", False, ["cuda"]),
    ],
)
def test_a_toolkit_is_fetched_only_when_it_is_of_use(checkout, command, has_card, installed):
    if has_card:
        checkout.command("nvidia-smi", "echo 'GPU 0: a card'")
    result = checkout.shell(NO_SYSTEM_TOOLKIT + command + '; printf %s "${toolkit##*/}"')
    assert (result.returncode, result.stdout.split()) == (0, installed)
    assert checkout.installed() == installed


def test_an_old_toolkit_is_passed_over(checkout):
    old, new = checkout.toolkit("12.8"), checkout.toolkit("13.0")
    result = checkout.shell('find_toolkit auto; echo "$toolkit"', CUDA_HOME=old, CUDA_PATH=new)
    assert result.stdout == f"{new}\n"


def test_an_unknown_mode_is_refused(checkout):
    result = checkout.run("run.sh", STEPGEMM_CUDA="maybe")
    assert result.returncode == 2
    assert "STEPGEMM_CUDA must be" in result.stderr


def test_a_bundle_runs_after_it_is_moved_and_its_checkout_is_gone(checkout):
    result = checkout.run("scripts/bundle.sh", "bundle", CUDA_HOME=checkout.toolkit("13.0"))
    assert result.returncode == 0, result.stderr
    shutil.rmtree(checkout.root)
    moved = (checkout.folder / "bundle").rename(checkout.folder / "moved bundle")
    (checkout.folder / "marker").touch()
    result = checkout.run(moved / "stepgemm", "list")
    assert (result.returncode, result.stdout) == (42, "list\n")
    assert (moved / "steps").is_dir()
    assert not list(moved.glob("lib/libc.so*"))


def test_a_bundle_does_not_overwrite_another_folder(checkout):
    result = checkout.run("scripts/bundle.sh", checkout.root)
    assert result.returncode == 2
    assert (checkout.root / "steps").is_dir()


def test_sass_takes_the_toolkits_disassembler_or_else_installs_one(checkout):
    toolkit = checkout.toolkit("13.1")
    assert checkout.run("run.sh", "list", CUDA_HOME=toolkit).returncode == 0
    checkout.command(f"{toolkit}/bin/nvdisasm", "")
    assert checkout.run("run.sh", "sass", CUDA_HOME=toolkit).returncode == 0
    assert checkout.installed() == ["build"]
    assert checkout.run("run.sh", "sass", STEPGEMM_CUDA="off").returncode == 0
    assert checkout.installed() == ["build", "sass"]


def test_old_cubins_are_compiled_by_the_old_nvrtc_for_each_step_and_shape(checkout):
    checkout.command("program", 'echo "${STEPGEMM_NVRTC#"$XDG_CACHE_HOME"} $*"')
    script = "scripts/cubins_12.8.sh"
    result = checkout.run(script, "out", "1x8x16,2x8x16", "13", STEPGEMM="program")
    assert result.stdout.splitlines() == [
        f"/stepgemm-tools/nvrtc-12.8/lib/libnvrtc.so.12 sass 13 --shape {shape} --sms 132"
        f" --out out/13-{shape}.cubin"
        for shape in ("1x8x16", "2x8x16")
    ]
    assert checkout.run(script, "out").returncode == 2
