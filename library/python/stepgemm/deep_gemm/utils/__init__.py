"""DeepGEMM's casts and layouts. Its first release kept the helpers for tests here too."""

from functools import partial

from .._unsupported import missing
from ..testing import bench as bench
from ..testing import bench_kineto as bench_kineto
from ..testing import calc_diff as calc_diff
from ..testing import count_bytes as count_bytes
from .layout import *  # noqa: F403
from .math import *  # noqa: F403

__getattr__ = partial(missing, __name__)
