"""With this folder on the path, `import deep_gemm` gives stepgemm's stand-in."""

from stepgemm.deep_gemm._install import take_name

take_name()
