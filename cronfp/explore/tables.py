"""Lay out rows as a table for a terminal or for Jupyter, escaping users' text in both.

The HTML sets no colour, so that it suits any theme.
"""

from collections.abc import Iterable, Sequence
from html import escape

from cronfp.core.errors import printable


def columns(rows: Iterable[Sequence[object]]) -> str:
    """Format rows as aligned plain text that is safe to print."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def html_tag(name: str, text: object, style: str = "text-align:left") -> str:
    # Jupyter would typeset what lies between two dollar signs, were it not for these classes.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<{name} class="{classes}" style="{style}">{escape(str(text))}</{name}>'


def html_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(html_tag("th", heading) for heading in headings)
    body = "".join(f"<tr>{''.join(html_tag('td', cell) for cell in row)}</tr>" for row in rows)
    return (
        f'<table style="margin-left:0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    )


def html_title(text: str) -> str:
    return html_tag("p", text, "font-weight:bold")
