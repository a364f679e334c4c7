"""List the files of a tree."""

import os
import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from pathlib import Path

from cronfp.core.errors import CronError

_NOT_OURS = {
    ".git",
    ".hg",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".svn",
    ".terraform",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
    "site-packages",
}

IsExcluded = Callable[[str], bool]


def exclusion(globs: Sequence[str], root: Path) -> IsExcluded:
    """Return a function that tests absolute paths against some globs.

    A glob may match at any depth, and excludes all that lies below. It never matches the folders
    above the current one, or above a `root` that is elsewhere.
    """
    if not globs:
        return lambda path: False
    top = Path.cwd() if root.is_relative_to(Path.cwd()) else root.parent
    prefix = os.path.join(top, "")  # noqa: PTH118 (a Path drops the last slash)
    patterns = []
    for glob in globs:
        tail = os.path.normpath(glob).removeprefix(prefix).removeprefix("**/").strip("/")
        for spelling in {tail, tail.replace("/**/", "/")}:
            patterns += [translate(f"*/{spelling}"), translate(f"*/{spelling}/*")]
    matches = re.compile("|".join(patterns)).match
    return lambda path: bool(matches(f"/{path.removeprefix(prefix)}"))


def files_below(
    root: Path,
    on_error: Callable[[CronError], object],
    is_excluded: IsExcluded = lambda path: False,
) -> list[str]:
    """Return the regular files below a folder, in order.

    A file that is also linked to counts once.
    """
    folders = [str(root)]
    files = []
    links = []
    for folder in folders:  # the list grows as it is read
        try:
            entries = [entry for entry in os.scandir(folder) if not is_excluded(entry.path)]
        except OSError as error:
            on_error(CronError(f"cannot list it: {error.strerror}", path=Path(folder)))
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _NOT_OURS:
                    folders.append(entry.path)
            elif entry.is_file(follow_symlinks=False):
                files.append(entry.path)
            elif os.path.isfile(entry):  # noqa: PTH113 (it must not raise on a loop of links)
                links.append(entry.path)
    return sorted([*files, *_leading_elsewhere(links, files, root)])


def _leading_elsewhere(links: Sequence[str], files: Sequence[str], root: Path) -> list[str]:
    """Return the first link to each file that is not among `files`."""
    real_root = os.path.realpath(root)
    seen = {real_root + file.removeprefix(str(root)) for file in files}
    by_target = {os.path.realpath(link): link for link in sorted(links, reverse=True)}
    return [link for target, link in by_target.items() if target not in seen]
