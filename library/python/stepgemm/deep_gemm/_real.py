"""A real DeepGEMM that the stand-in hides, kept for the kernels that stepgemm lacks."""

import importlib
import sys
import threading
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

# On the import path, it makes the stand-in `deep_gemm`.
ALIAS_FOLDER = Path(__file__).parent / "alias"
_BUNDLED_BY_VLLM = "vllm.third_party.deep_gemm"
_NAME = "_deep_gemm_behind_stepgemm"

_lock = threading.RLock()
_found: list[ModuleType | None] = []
_settings: dict[str, object] = {}


def _load() -> ModuleType | None:
    others = [each for each in sys.path if Path(each).resolve() != ALIAS_FOLDER.resolve()]
    found = PathFinder.find_spec("deep_gemm", others)
    if found is not None and found.origin is not None:
        spec = spec_from_file_location(_NAME, found.origin)
        assert spec is not None and spec.loader is not None
        module = sys.modules[_NAME] = module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
    if "vllm" in sys.modules and find_spec(_BUNDLED_BY_VLLM) is not None:
        return importlib.import_module(_BUNDLED_BY_VLLM)
    return None


def module() -> ModuleType | None:
    """None if there is none, or if the stand-in has not taken its name."""
    if getattr(sys.modules.get("deep_gemm"), "__name__", None) != __package__:
        return None
    with _lock:
        if not _found:
            _found.append(_load())
            for setter, value in list(_settings.items()):
                pass_on(setter, value)
        return _found[0]


def pass_on(setter: str, value: object) -> None:
    """Its kernels obey a setting too. Loading it is slow, so the setting waits for that."""
    _settings[setter] = value
    if _found and hasattr(_found[0], setter):
        getattr(_found[0], setter)(value)
