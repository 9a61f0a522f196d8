"""What DeepGEMM's tests ask about the card, and their decorators."""

import functools
import os
from collections.abc import Callable
from typing import Any

import torch

_HOPPER = 9
Test = Callable[..., None]


def get_arch_major() -> int:
    """Without a card it is that of the emulator."""
    return torch.cuda.get_device_capability()[0] if torch.cuda.is_available() else _HOPPER


def test_filter(condition: Callable[[], bool]) -> Callable[[Test], Test]:
    """The test runs only if the condition holds when it is called."""

    def decorate(test: Test) -> Test:
        @functools.wraps(test)
        def filtered(*arguments: Any, **keywords: Any) -> None:
            if condition():
                test(*arguments, **keywords)
            else:
                print(f"{test.__name__} is skipped: its condition does not hold")

        return filtered

    return decorate


def ignore_env(name: str, condition: Callable[[], bool]) -> Callable[[Test], Test]:
    """If the condition holds, the test runs without that environment variable."""

    def decorate(test: Test) -> Test:
        @functools.wraps(test)
        def shielded(*arguments: Any, **keywords: Any) -> None:
            hidden = {name: os.environ.pop(name)} if name in os.environ and condition() else {}
            try:
                test(*arguments, **keywords)
            finally:
                os.environ.update(hidden)

        return shielded

    return decorate
