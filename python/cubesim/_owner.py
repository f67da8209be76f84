"""The one class that owns the library's handles."""

import weakref
from collections.abc import Callable
from typing import TypeVar

from .errors import InvalidError

_Self = TypeVar("_Self", bound="Owner")


class Owner:
    """Frees its handle when it is closed or collected. Closing twice is harmless."""

    def __init__(self, pointer: int, free: Callable[[int], None]) -> None:
        self._pointer = pointer
        self._free = weakref.finalize(self, free, pointer)
        # At exit an interrupted run may still be using the handle.
        self._free.atexit = False  # type: ignore[misc]

    @property
    def pointer(self) -> int:
        if not self._free.alive:
            raise InvalidError(f"this {type(self).__name__} is closed")
        return self._pointer

    def close(self) -> None:
        self._free()

    def abandon(self) -> None:
        """Closes it without freeing the handle, whose state cannot be trusted."""
        self._free.detach()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} holds memory of this process, so it has no copy")
