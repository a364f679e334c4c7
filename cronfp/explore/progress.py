"""A progress bar for a terminal or a notebook. It shows nothing when output is redirected."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from cronfp.core.errors import printable

_SECONDS_BEFORE_SHOWING = 1.0
_SECONDS_BETWEEN_UPDATES = 0.2

SetDone = Callable[[float], None]


@contextmanager
def progress_bar(title: str, total: float, is_wanted: bool = True) -> Iterator[SetDone]:
    """Provide a function to call with the amount done. The bar appears once that takes a second."""
    in_a_notebook = _in_a_notebook()
    if not (is_wanted and (in_a_notebook or (sys.stderr and sys.stderr.isatty()))):
        yield lambda done: None
        return
    make_bar = _notebook_bar if in_a_notebook else _terminal_bar
    show: SetDone | None = None
    next_update = time.monotonic() + _SECONDS_BEFORE_SHOWING

    def set_done(done: float) -> None:
        nonlocal show, next_update
        if time.monotonic() >= next_update:
            show = show or bars.enter_context(make_bar(printable(title), total))
            show(done)
            next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES

    with ExitStack() as bars:
        yield set_done


def _in_a_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


@contextmanager
def _terminal_bar(title: str, total: float) -> Iterator[SetDone]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    )
    task = bar.add_task(escape(title), total=total)
    with bar:
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def _notebook_bar(title: str, total: float) -> Iterator[SetDone]:
    """Show an HTML bar. Rich's own would need ipywidgets."""
    display = sys.modules["IPython.display"].DisplayHandle()
    nothing = {"text/html": ""}

    def show(done: float) -> None:
        bar = f'{html.escape(title)} <progress value="{done}" max="{total}"></progress>'
        display.update({"text/html": bar}, raw=True)

    display.display(nothing, raw=True)
    try:
        yield show
    finally:
        display.update(nothing, raw=True)
