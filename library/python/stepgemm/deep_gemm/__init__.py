"""DeepGEMM's Hopper calls on stepgemm's kernels: `from stepgemm import deep_gemm`.

The names, parameters and layouts are those of https://github.com/deepseek-ai/DeepGEMM.
`install` makes this what `import deep_gemm` finds.
"""

from functools import partial

from . import jit_kernels as jit_kernels
from . import testing as testing
from . import utils as utils
from ._cublaslt import cublaslt_gemm_nt as cublaslt_gemm_nt
from ._gemms import bf16_gemm_nt as bf16_gemm_nt
from ._gemms import fp8_gemm_nt as fp8_gemm_nt
from ._grouped import k_grouped_bf16_gemm_tn_contiguous as k_grouped_bf16_gemm_tn_contiguous
from ._grouped import k_grouped_fp8_gemm_nt_contiguous as k_grouped_fp8_gemm_nt_contiguous
from ._grouped import m_grouped_bf16_gemm_nt_contiguous as m_grouped_bf16_gemm_nt_contiguous
from ._grouped import m_grouped_bf16_gemm_nt_masked as m_grouped_bf16_gemm_nt_masked
from ._grouped import m_grouped_fp8_gemm_nt_contiguous as m_grouped_fp8_gemm_nt_contiguous
from ._grouped import m_grouped_fp8_gemm_nt_masked as m_grouped_fp8_gemm_nt_masked
from ._install import install as install
from ._operands import in_order as _in_order
from ._settings import get_deterministic_algorithms as get_deterministic_algorithms
from ._settings import get_pdl as get_pdl
from ._settings import get_tc_util as get_tc_util
from ._settings import set_block_size_multiple_of as set_block_size_multiple_of
from ._settings import set_ignore_compile_dims as set_ignore_compile_dims
from ._settings import set_pdl as set_pdl
from ._settings import set_tc_util as set_tc_util
from ._settings import use_deterministic_algorithms as use_deterministic_algorithms
from ._unsupported import missing
from .jit_kernels import *  # noqa: F403
from .utils import *  # noqa: F403

__getattr__ = partial(missing, __name__)

bf16_gemm_nn = _in_order("nn", bf16_gemm_nt)
bf16_gemm_tn = _in_order("tn", bf16_gemm_nt)
bf16_gemm_tt = _in_order("tt", bf16_gemm_nt)
cublaslt_gemm_nn = _in_order("nn", cublaslt_gemm_nt)
cublaslt_gemm_tn = _in_order("tn", cublaslt_gemm_nt)
cublaslt_gemm_tt = _in_order("tt", cublaslt_gemm_nt)
fp8_gemm_nn = fp8_fp4_gemm_nn = _in_order("nn", fp8_gemm_nt)
fp8_gemm_tn = fp8_fp4_gemm_tn = _in_order("tn", fp8_gemm_nt)
fp8_gemm_tt = fp8_fp4_gemm_tt = _in_order("tt", fp8_gemm_nt)
m_grouped_bf16_gemm_nn_contiguous = _in_order("nn", m_grouped_bf16_gemm_nt_contiguous)
m_grouped_fp8_gemm_nn_contiguous = _in_order("nn", m_grouped_fp8_gemm_nt_contiguous)

# Other names that DeepGEMM has given to the same calls.
fp8_fp4_gemm_nt = fp8_gemm_nt
m_grouped_fp8_fp4_gemm_nn_contiguous = m_grouped_fp8_gemm_nn_contiguous
m_grouped_fp8_fp4_gemm_nt_contiguous = m_grouped_fp8_gemm_nt_contiguous
m_grouped_fp8_fp4_gemm_nt_masked = m_grouped_fp8_gemm_nt_masked
fp8_m_grouped_gemm_nt_masked = m_grouped_fp8_gemm_nt_masked
bf16_m_grouped_gemm_nt_masked = m_grouped_bf16_gemm_nt_masked
