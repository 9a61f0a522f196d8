"""Makes the stand-in what other programs get when they ask for DeepGEMM."""

import os
import sys

from ._real import ALIAS_FOLDER

# transformers loads DeepGEMM from its hub, through `kernels`, unless LOCAL_KERNELS names a folder.
_HUB_NAME = "kernels-community/deep-gemm"


def take_name() -> None:
    """Each submodule is the same object under both names, so there is one set of settings."""
    assert __package__ is not None
    for name, module in list(sys.modules.items()):
        if name == __package__ or name.startswith(f"{__package__}."):
            sys.modules[name.removeprefix("stepgemm.")] = module


def tell_children() -> None:
    def others(variable: str) -> list[str]:
        return [entry for entry in os.environ.get(variable, "").split(os.pathsep) if entry]

    path = [str(ALIAS_FOLDER), *others("PYTHONPATH")]
    kernels = [*others("LOCAL_KERNELS"), f"{_HUB_NAME}={ALIAS_FOLDER / 'stepgemm_on_the_hub'}"]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(path))
    os.environ["LOCAL_KERNELS"] = os.pathsep.join(dict.fromkeys(kernels))


def install() -> None:
    """Makes `import deep_gemm` find the stand-in, in this process and in those that it starts."""
    present = sys.modules.get("deep_gemm")
    if present is not None and present.__name__ != __package__:
        raise RuntimeError(
            "another deep_gemm has been imported already: call install() before that"
        )
    take_name()
    tell_children()
    # A worker of multiprocessing gets this process's path, whatever PYTHONPATH says.
    if str(ALIAS_FOLDER) not in sys.path:
        sys.path.insert(0, str(ALIAS_FOLDER))
