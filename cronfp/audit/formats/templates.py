"""Mark the tags of template engines: Helm, Jinja, ERB and ytt. Nothing is expanded."""

import re

FILLED_IN = "<template>"
"""The text that replaces a tag."""


def _between(opening: str, closing: str) -> str:
    """Return the pattern of a tag. It stops at the next mark, so an unclosed tag stays cheap."""
    opening = re.escape(opening)
    closing = re.escape(closing)
    return f"{opening}(?:(?!{opening}|{closing}).)*{closing}"


_MARKS = [("{{", "}}"), ("{%", "%}"), ("{#", "#}"), ("<%", "%>")]
_ANY_TAG = "|".join(_between(*marks) for marks in _MARKS)
_TAG = re.compile(rf"(?<!\$)(?:{_ANY_TAG})|#@ [^\n]*", re.DOTALL)  # ${{ }} is GitHub's own
_WRITES_NOTHING = re.compile(r"\{[%#]|<%(?!=)|\{\{-?\s*(?:(?:if|else|end|range|with|define)\b|/\*)")
_VARIABLE = re.compile(r"\$[{(A-Za-z_]")
_CONTROL = "\ue000"  # a character for private use, which no file has


def has_tags(text: str) -> bool:
    """Return whether a text is a template."""
    return bool(_TAG.search(text))


def is_filled_in(value: str) -> bool:
    """Return whether a value had a template tag, or has a variable such as `${WHEN}`."""
    return FILLED_IN in value or bool(_VARIABLE.search(value))


def without_templates(text: str) -> str:
    """Replace each tag by a marker, keeping the line numbers. Lines inside an `if` or a loop stay.

    >>> without_templates("{{ if .tz }}timeZone: {{ .tz }}{{ end }}")
    'timeZone: <template>'
    """

    def marked(tag: re.Match[str]) -> str:
        mark = _CONTROL if _WRITES_NOTHING.match(tag[0]) else FILLED_IN
        return mark + "\n" * tag[0].count("\n")

    return "\n".join(map(_without_controls, _TAG.sub(marked, text).split("\n")))


def _without_controls(line: str) -> str:
    """Remove control tags that surround a whole line. One inside a line counts as a value."""
    if line.lstrip().startswith(_CONTROL):
        content = line.lstrip(f" \t{_CONTROL}")
        indent = line.removesuffix(content).replace(_CONTROL, "")
        line = indent + content.rstrip(f" \t{_CONTROL}")
    return line.replace(_CONTROL, FILLED_IN)


def yaml_without_templates(text: str) -> str:
    """Replace the tags in YAML, and blank the lines that hold nothing else."""
    return re.sub(rf"(?m)^[ \t]*(?:{FILLED_IN}[ \t]*)+$", "", without_templates(text))
