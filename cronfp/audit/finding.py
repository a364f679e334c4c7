"""Search trees of files for the schedules of every system. Nothing in them is run or expanded."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import NamedTuple, TextIO

from toolz import unique

from cronfp.audit.examples import is_an_example
from cronfp.audit.formats.found import Found, Unread
from cronfp.audit.formats.recognise import is_named_crontab
from cronfp.audit.readers import Reader, is_dagu_dag
from cronfp.audit.trees import exclusion, files_below
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, printable
from cronfp.core.times.zones import Zone
from cronfp.workflows.loaders.dagu import DagFolder, is_dag_file
from cronfp.workflows.loaders.files import LARGEST_FILE, StrPath, absolute, read_text, reported

STANDARD_INPUT = Path("-")

_LARGEST_BUNDLE = 64 * LARGEST_FILE
_ENOUGH_TO_TELL_TEXT = 4096


class Survey(NamedTuple):
    """Everything that a search found."""

    dags: list[DagDefinition]
    errors: list[CronError]
    unread: list[Unread]
    examples: int
    """How many schedules and errors were left out, because they are in tests or documentation."""


def find_schedules(
    path: StrPath, *, tz: Zone | None = None, on_error: Callable[[CronError], object] | None = None
) -> list[DagDefinition]:
    """Find the schedules in a file or a tree, whichever system runs them.

    Dagu's DAGs, crontabs, Ansible's tasks, CronJobs, GitHub workflows and systemd timers are
    validated as their own system would. In other text, it lists the value of any key with
    `schedule` or `cron` in its name. Tests and documentation below `path` are left out.

    Args:
        path: The file or folder. Links to folders are not followed.
        tz: The zone of the hosts. By default it is this one's, and UTC for Kubernetes and for a
            system that is unknown. GitHub's and AWS's is always UTC.
        on_error: Called with the error of each schedule that its system would refuse. Without it,
            one error lists them all.

    Returns:
        A DAG for each, to explore and simulate, with a unique name, its `path` and its `line`, in
        order of those.

    Raises:
        CronError: The path does not exist or, without `on_error`, a system would refuse a schedule.

    >>> _ = (folder / "backup.timer").write_text("[Timer]\\nOnCalendar=Sat 03:00")
    >>> [(dag.name, dag.line, str(dag.schedule)) for dag in find_schedules(folder, tz="UTC")]
    [('backup', 2, 'Sat *-*-* 03:00:00')]
    """
    root = absolute(path)
    if not root.exists():
        raise _not_there(root)
    found = survey([root], tz)
    return reported(found.dags, found.errors, on_error)


def survey(paths: Sequence[Path], tz: Zone | None, exclude: Sequence[str] = ()) -> Survey:
    """Search some files and trees. A file that is reached twice is read once."""
    reader = Reader(tz)
    roots = [path if path == STANDARD_INPUT else absolute(path) for path in paths]
    named = set(map(str, roots))
    found: list[Found] = []
    files = [file for root in roots for file in _files_of(root, exclude, found.append)]
    examples = 0
    for file in unique(files):
        in_file = _all_in(reader, Path(file), is_named=file in named)
        if in_file and _is_an_unnamed_example(Path(file), roots):
            examples += sum(not isinstance(each, Unread) for each in in_file)
        else:
            found += in_file
    dags = [each for each in found if isinstance(each, DagDefinition)]
    errors = [each for each in found if isinstance(each, CronError)]
    unread = [each for each in found if isinstance(each, Unread)]
    # A mistake in a drop-in is found once for each timer that it applies to.
    return Survey(_uniquely_named(dags, roots), _in_order(errors), list(unique(unread)), examples)


def _all_in(reader: Reader, path: Path, is_named: bool) -> list[Found]:
    found: list[Found] = []
    try:
        found.extend(_read(reader, path, is_named))
    except CronError as error:
        found.append(error)
    return found


def _is_an_unnamed_example(file: Path, roots: Sequence[Path]) -> bool:
    """Return whether a file is an example from every root that it lies below."""
    return all(is_an_example(file.relative_to(root)) for root in roots if file.is_relative_to(root))


def _in_order(errors: Sequence[CronError]) -> list[CronError]:
    return sorted(unique(errors, key=str), key=lambda error: (str(error.path), error.line or 0))


def _not_there(path: Path) -> CronError:
    return CronError("there is no such folder or file", path=path, remedy="check the path")


def _files_of(
    root: Path, exclude: Sequence[str], on_error: Callable[[CronError], object]
) -> list[str]:
    if root == STANDARD_INPUT:
        return [str(root)]
    is_excluded = exclusion(exclude, root)
    if root != Path.cwd() and is_excluded(str(root)):
        return []
    if not os.path.lexists(root):
        on_error(_not_there(root))
        return []
    return files_below(root, on_error, is_excluded) if root.is_dir() else [str(root)]


def _read(reader: Reader, path: Path, is_named: bool) -> Iterator[Found]:
    try:
        text = _text_of(path)
    except OSError as error:
        yield _unreadable(path, f"cannot read it: {error.strerror}", is_named)
        return
    if text is None:
        if is_named or _is_named_as_ours(path):
            yield _unreadable(path, "this is not UTF-8 text", is_named)
        return
    yield from reader.read(path, text)
    if len(text) == _LARGEST_BUNDLE:
        yield _unreadable(path, "what lies beyond 64 MB is not read", is_named)


def _text_of(path: Path) -> str | None:
    """Read a file as text. Return None if it is binary."""
    with _opened(path) as file:
        start = file.read(_ENOUGH_TO_TELL_TEXT)
        if "\0" in start:
            return None
        if len(start) < _ENOUGH_TO_TELL_TEXT:
            return start
        return start + file.read(_LARGEST_BUNDLE - len(start))


def _opened(path: Path) -> TextIO:
    is_piped = path == STANDARD_INPUT
    stream = BytesIO(sys.stdin.buffer.read(_LARGEST_BUNDLE)) if is_piped else path.open("rb")
    return TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


def _is_named_as_ours(path: Path) -> bool:
    return is_named_crontab(path) or is_dag_file(path.name) or path.suffix == ".timer"


def _unreadable(path: Path, reason: str, is_named: bool) -> CronError | Unread:
    """Report an unreadable file.

    It is an error if the user named it, or cron or systemd reads it.
    """
    if is_named or is_named_crontab(path) or path.suffix == ".timer":
        return CronError(reason, path=path)
    return Unread(path, None, reason)


def _uniquely_named(dags: Sequence[DagDefinition], roots: Sequence[Path]) -> list[DagDefinition]:
    """Make the DAGs' names unique, by adding their file and, if needed, a number."""
    folders = [root if root.is_dir() else root.parent for root in roots if root.is_absolute()]
    top = os.path.join(os.path.commonpath(folders), "") if folders else ""  # noqa: PTH118
    names = Counter(dag.name for dag in dags)
    seen = Counter[str]()
    renamed = []
    for dag in dags:
        if names[dag.name] > 1:
            name = printable(f"{dag.name} ({str(dag.path).removeprefix(top)})")
            seen[name] += 1
            dag = replace(dag, name=name if seen[name] == 1 else f"{name} {seen[name]}")
        renamed.append(dag)
    return renamed


def overlooked_dags(folder: DagFolder) -> list[Path]:
    """Return the scheduled DAG files in subfolders that the scheduler does not read."""
    if not folder.is_folder:
        return []
    loaded = set(map(os.path.realpath, folder.paths()))
    overlooked = []
    for file in map(Path, files_below(folder.path, on_error=lambda error: None)):
        is_hidden = any(part[0] in ".#" for part in file.relative_to(folder.path).parts)
        if is_dag_file(file.name) and not is_hidden and os.path.realpath(file) not in loaded:
            with suppress(CronError):
                if is_dagu_dag(file, read_text(file)):
                    overlooked.append(file)
    return overlooked
