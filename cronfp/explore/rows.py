"""A list of results that knows their type, so that an empty one still has columns."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


class Rows(list[T]):
    """A plain list that also knows the type of its items."""

    def __init__(self, kind: type[T], rows: Iterable[T]) -> None:
        super().__init__(rows)
        self.kind = kind
