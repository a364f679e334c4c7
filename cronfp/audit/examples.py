"""Tell a repository's tests and documentation from the files that it deploys."""

import re
from pathlib import PurePath

_FOLDERS = """
    __fixtures__ __snapshots__ __tests__ doc docs documentation e2e example examples fixture
    fixtures sample samples spec test test-data test_data testdata tests
"""
_EXAMPLE_FOLDERS = frozenset(_FOLDERS.split())
_ENVIRONMENTS = {"clusters", "env", "environments", "envs", "inventories", "inventory", "overlays"}
"""Below one of these, a folder named `test` is a deployment."""

_EXAMPLE_FILE = re.compile(
    r"""
    .*\.(?: md | mdx | rst | adoc | ipynb | snap )
    | (?: README | CHANGELOG ) .*
    | (?: test_.* | conftest | tests ) \.py
    | .* [._] (?: test | spec ) \. (?: go | py | rb | rs | exs | [cm]?[jt]sx? )
    | .* Tests? \. (?: java | kt | cs | php | scala )
    """,
    re.VERBOSE,
).fullmatch


def is_an_example(path: PurePath) -> bool:
    """Return whether a path, relative to its repository, is a test or a piece of documentation.

    >>> [is_an_example(PurePath(path)) for path in ("docs/a.yaml", "overlays/test/a.yaml")]
    [True, False]
    """
    folders = [folder.lower() for folder in path.parts[:-1]]
    pairs = zip(["", *folders], folders, strict=False)
    return bool(_EXAMPLE_FILE(path.name)) or any(
        folder in _EXAMPLE_FOLDERS and parent not in _ENVIRONMENTS for parent, folder in pairs
    )
