"""Keep the schedules that version 0.3.0 pickled loadable.

Those pickles name classes by their modules, and three of the modules have been renamed since. This
module answers to their old names. It can't help with any other class, so `test_pickles.py` loads
stored pickles to catch a rename that would break them.
"""

import sys

_RENAMED_MODULES = ("algebra.gathering", "algebra.sieve", "schedules.routes")


class _Cache:
    """Stands in for a cache that was pickled with a schedule, which drops it when it is loaded."""

    def __new__(cls, *_: object) -> "_Cache":
        return super().__new__(cls)


def __getattr__(name: str) -> type:
    if name == "Route":
        from cronfp.core.schedules.search_range import SearchRange

        return SearchRange
    if name in ("Sieve", "Test", "_OneOffs", "_SameDays"):
        return _Cache
    raise AttributeError(name)


def register_old_names() -> None:
    """Make `pickle` find this module under each of the old names."""
    for name in _RENAMED_MODULES:
        sys.modules[f"cronfp.core.{name}"] = sys.modules[__name__]
