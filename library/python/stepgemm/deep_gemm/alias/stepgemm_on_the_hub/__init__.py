"""The stand-in, in the form in which Hugging Face's `kernels` loads a folder."""

from stepgemm import deep_gemm


def __getattr__(name: str) -> object:
    return getattr(deep_gemm, name)
