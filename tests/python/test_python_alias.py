"""The stand-in as `import deep_gemm`, beside a real DeepGEMM that this file makes up."""

import os
import sys

import pytest
from programs import python

LAUNCHER = "-m", "stepgemm.deep_gemm", sys.executable

REAL = """
from .kernels import fp8_einsum, fp8_mqa_logits, set_num_sms
fp8_gemm_nt = get_compile_mode = "real"
"""
KERNELS = """
sms = None
def set_num_sms(count):
    global sms
    sms = count
fp8_einsum = fp8_mqa_logits = lambda: f"real on {sms}"
"""
WORKERS = """
import multiprocessing, subprocess, sys

def name():
    import deep_gemm.utils.layout
    from deep_gemm.utils import align
    return deep_gemm.__name__

if __name__ == "__main__":
    if sys.argv[1:]:
        import stepgemm
        stepgemm.deep_gemm.install()
    print(name(), flush=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(name), flush=True)
    subprocess.run([sys.executable, "-c", "import deep_gemm; print(deep_gemm.__name__)"])
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{os.environ.get('PYTHONPATH', '')}:{tmp_path}/site")
    return tmp_path / "site"


def install_real(folder):
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(REAL)
    (folder / "kernels.py").write_text(KERNELS)


def test_a_real_one_is_not_hidden_unasked(site):
    install_real(site / "deep_gemm")
    program = """
import stepgemm, deep_gemm
print(deep_gemm.fp8_gemm_nt, hasattr(stepgemm.deep_gemm, "fp8_einsum"))
try:
    stepgemm.deep_gemm.install()
except RuntimeError as error:
    print(error)
"""
    assert python("-c", program).startswith("real False\nanother deep_gemm has been imported")


@pytest.mark.parametrize("way", ["launcher", "install"])
def test_workers_get_the_stand_in_too(way, site, tmp_path):
    install_real(site / "deep_gemm")
    program = tmp_path / "engine.py"
    program.write_text(WORKERS)
    output = python(*LAUNCHER, program) if way == "launcher" else python(program, way)
    assert output.split() == ["stepgemm.deep_gemm"] * 3


@pytest.mark.parametrize("package", ["deep_gemm", "vllm/third_party/deep_gemm"])
def test_a_real_one_gets_the_calls_that_we_lack(package, site):
    install_real(site / package)
    (site / "vllm").mkdir(exist_ok=True)
    program = """
import importlib.util, vllm
assert importlib.util.find_spec("deep_gemm")
import deep_gemm
deep_gemm.set_num_sms(20)
print(deep_gemm.fp8_einsum())
deep_gemm.set_num_sms(30)
print(deep_gemm.fp8_mqa_logits())
print(callable(deep_gemm.fp8_gemm_nt), hasattr(deep_gemm, "get_compile_mode"))
print(hasattr(deep_gemm, "fp8_paged_mqa_logits"))
"""
    assert python(*LAUNCHER, "-c", program) == "real on 20\nreal on 30\nTrue False\nFalse\n"


def test_a_command_that_is_not_there_is_named():
    with pytest.raises(AssertionError, match="cannot run no-such-engine"):
        python("-m", "stepgemm.deep_gemm", "no-such-engine", "--port", "1")
