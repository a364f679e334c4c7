"""Make a pipeline fail when a command on its left fails, without breaking the usual idioms.

The shell's `pipefail` option alone would also fail `yes | install`, `ls | head -1` and
`grep x log | wc -l`. So each command on the left of a pipe is wrapped in a subshell, which turns
its harmless exit codes into 0.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from cronfp.workflows.steps.pipelines import Pipeline, Word, pipelines_in

_SEARCHES = ("grep", "egrep", "fgrep", "zgrep", "pgrep", "rg")
_STOPS_AT_A_MATCH = re.compile(r"-[A-Za-z]*[qml].*|--(quiet|silent|max-count.*)").fullmatch
_HANDLES_PIPES_ITSELF = re.compile(r"[-+][a-zA-Z]*o\s+pipefail|PIPESTATUS|pipestatus")

# These are patterns for the shell's `case`.
_CUT_OFF = "141"  # killed by SIGPIPE, because its reader had finished
_CUT_OFF_OR_NO_MATCH = "141|1|123"  # the last comes from `xargs grep`
_ANY_CODE = "*"


def for_pipefail(script: str) -> str | None:
    """Prepare a script to be run with `pipefail`. Return None if it should run without.

    >>> print(for_pipefail("pg_dump shop | gzip"))
    ( trap 'case $? in 141) exit 0;; esac' EXIT; ( pg_dump shop ) ) | gzip
    """
    if "|" not in script or _HANDLES_PIPES_ITSELF.search(script):
        return None
    pipelines = pipelines_in(script)
    if not pipelines:
        return None
    insertions = sorted(each for pipeline in pipelines for each in _wrappers(pipeline, script))
    pieces = []
    done = 0
    for position, text in insertions:
        pieces += [script[done:position], text]
        done = position
    return "".join([*pieces, script[done:]])


def _wrappers(pipeline: Pipeline, script: str) -> Iterator[tuple[int, str]]:
    """Yield the text to insert round each command on the left, with its position."""
    for index, command in enumerate(pipeline[:-1]):
        start = command[0].start
        end = command[-1].end
        # A further subshell would change what these see.
        if "$?" in script[start:end] or command[0].text == "jobs":
            continue
        codes = _harmless_codes(command, readers=pipeline[index + 1 :])
        yield start, f"( trap 'case $? in {codes}) exit 0;; esac' EXIT; ( "
        yield end, " ) )"


def _harmless_codes(command: Sequence[Word], readers: Pipeline) -> str:
    # A writer that is cut off may exit with any code: Python's is 1 or 120, and curl's is 23.
    if _calls(readers[-1], _SEARCHES) or any(map(_stops_reading_early, readers)):
        return _ANY_CODE
    return _CUT_OFF_OR_NO_MATCH if _calls(command, _SEARCHES) else _CUT_OFF


def _stops_reading_early(command: Sequence[Word]) -> bool:
    if _calls(command, _SEARCHES):
        return any(_STOPS_AT_A_MATCH(word.text) for word in command)
    return _calls(command, ["head"])


def _calls(command: Sequence[Word], programs: Collection[str]) -> bool:
    """Return whether a command calls one of some programs, perhaps through `sudo` or the like."""
    return any(PurePosixPath(word.text).name in programs for word in command)
