"""Parse YAML files into plain documents, within limits on size and depth.

PyYAML's C parser produces the events, and the tree is built here. PyYAML's own builders guess types
(`no`, `09`, `1:30`), accept duplicate keys, and put no limit on nesting or aliases.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from cronfp.core.document import Items, Node, Table
from cronfp.core.errors import CronError, quote
from cronfp.workflows.loaders.files import LARGEST_FILE, read_text

DEEPEST = 50
MOST_NODES = 100_000
MOST_TEXT = 10 * LARGEST_FILE
_TOO_DEEP = f"nesting goes deeper than the limit of {DEEPEST}"
_INVALID = "not valid YAML"
_GENERAL_REMEDY = "check the indentation, quotes and colons here and just above"
_ODD_SPACE = r"[\xa0\u2000-\u200b\u202f\u3000]"
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(slots=True)
class _Built:
    """A node, and its size once its aliases are expanded."""

    node: Node
    line: int
    anchor: str | None = None
    nodes: int = 1
    text: int = 0
    height: int = 0
    key: "_Built | None" = None
    own_keys: set[str] | None = None


def read_yaml(path: Path, text: str | None = None) -> list[Table]:
    """Return a file's non-empty documents. Pass `text` if the file has already been read.

    Raises:
        CronError: It is not valid YAML, passes a limit, or has a document that is not a map.
    """
    text = read_text(path) if text is None else text
    try:
        return _documents(yaml.parse(text, Loader=yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        marks = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
        # The parser reads ahead, and may meet its own limit first.
        is_deep = "nesting" in str(error.problem)
        failure = CronError(_TOO_DEEP if is_deep else f"{_INVALID}: {error.problem}", line=marks[0])
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise CronError(
            "there is a control character here", path=path, line=line, remedy="save it as UTF-8"
        ) from None
    except CronError as error:
        failure = error
        marks = [error.line or 1]
    failure.path = path
    if failure.problem.startswith(_INVALID):
        lines = text.split("\n")
        guesses = (
            (line, remedy)
            for line in marks
            if (remedy := _remedy(lines[min(line, len(lines)) - 1]))
        )
        failure.line, failure.remedy = next(
            guesses, (failure.line, failure.remedy or _GENERAL_REMEDY)
        )
    raise failure


def _remedy(line: str) -> str | None:
    if re.match(r" *\t", line):
        return "indent with spaces, not tabs"
    if re.search(_ODD_SPACE, line):
        return "replace the non-breaking or other special spaces on this line with plain ones"
    if line.startswith("```"):
        return "remove the Markdown fence lines"
    if found := re.search(r"(?:: |- )([*@][^#\]]*)", line[:1000]):
        return (
            f"YAML needs quotes round a value that starts with {found[1][0]}: "
            f"write {quote(found[1].strip())}"
        )
    return None


def _documents(events: Iterable[yaml.Event]) -> list[Table]:
    documents: list[Table] = []
    anchors: dict[str, _Built] = {}
    open_nodes: list[_Built] = []
    nodes = text = 0
    for event in events:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.implicit[0] and event.value in _NULLS
            built = _Built(
                None if is_null else event.value, line, event.anchor, text=len(event.value)
            )
        elif isinstance(event, yaml.CollectionStartEvent):
            built = _Built(
                Table() if isinstance(event, yaml.MappingStartEvent) else Items(),
                line,
                event.anchor,
                height=1,
            )
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise CronError(
                    f"{_INVALID}: there is no anchor {quote(event.anchor)} above", line=line
                )
            built = anchors[event.anchor]
        elif isinstance(event, yaml.CollectionEndEvent):
            built = open_nodes.pop()
        else:
            continue

        if not isinstance(event, yaml.CollectionEndEvent):
            nodes = nodes + built.nodes
            text = text + built.text
            if len(open_nodes) + built.height > DEEPEST:
                raise CronError(_TOO_DEEP, line=line)
            if nodes > MOST_NODES or text > MOST_TEXT:
                limit = f"{MOST_NODES:,} nodes" if nodes > MOST_NODES else "10 MB of text"
                raise CronError(
                    f"with aliases expanded, the file passes the limit of {limit}",
                    line=line,
                    remedy="split it",
                )
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append(built)
            continue

        if built.anchor:
            anchors[built.anchor] = built
        if open_nodes:
            _attach(open_nodes[-1], built)
        elif isinstance(built.node, Table):
            documents += [built.node] if built.node else []
        elif built.node:
            remedy = (
                "write keys and values, such as schedule: and steps:, with a space after each colon"
            )
            raise CronError(
                f"{_INVALID} for a DAG: the document is not a map", line=built.line, remedy=remedy
            )
    return documents


def _attach(parent: _Built, child: _Built) -> None:
    parent.nodes = parent.nodes + child.nodes
    parent.text = parent.text + child.text
    parent.height = max(parent.height, child.height + 1)
    if isinstance(parent.node, Items):
        parent.node.append(child.node)
        parent.node.lines.append(child.line)
    elif parent.key is None:
        parent.key = child
    else:
        key = parent.key
        parent.key = None
        _put(parent, key, child.node)


def _put(parent: _Built, key: _Built, node: Node) -> None:
    table = parent.node
    name = key.node or "null"
    assert isinstance(table, Table)
    if not isinstance(name, str):
        raise CronError(
            "a key must be plain text",
            line=key.line,
            remedy="put quotes round text that has braces",
        )
    if re.match(_ODD_SPACE, name):  # it looks indented, yet YAML would put the key in the map above
        raise CronError(
            f"{_INVALID}: the key {quote(name)} starts with a special space", line=key.line
        )
    if name == "<<":  # as in Dagu, a merge overrides the keys above it
        for source in reversed(node) if isinstance(node, list) else [node]:
            if not isinstance(source, Table):
                raise CronError(
                    "only a map can be merged with <<",
                    line=key.line,
                    remedy="point it at a map's anchor",
                )
            table.update(source)
            table.lines.update(source.lines)
        return
    parent.own_keys = parent.own_keys or set()
    if name in parent.own_keys:
        problem = f"duplicate key {quote(name)}, first on line {table.lines[name]}"
        raise CronError(problem, line=key.line, remedy="keep one, or join the values in a list")
    parent.own_keys.add(name)
    table[name] = node
    table.lines[name] = key.line
