"""The manual's pages, and a reader who types along with one."""

import doctest
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from tests.support.processes import eventually

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_ONLY_LOOKS = ("cronfp status", "cronfp logs", "cat ", "grep ")
_CHANGES_EACH_TIME = re.compile(
    r"""
    \d{4}-\d\d-\d\d (?: [ T] [\d:.]+ \+0\d:00 )?   # a time
    | \b \d+\.\d s \b                             # how long a run took
    | \d{10}-[0-9a-f]{16}                         # its ID
    """,
    re.VERBOSE,
)


def blocks(page, language=None):
    """A page's blocks of code in order, each as its language and its text."""
    found = _BLOCK.findall(PAGES[page].read_text("utf-8"))
    return [block for block in found if language in (None, block[0])]


def file_named_in(text):
    """The name in a first line such as `# dags/report.yaml`."""
    found = re.match(r"# (\S+\.\w+)\n", text)
    return found and found[1]


def save_files(page, folder):
    """Save the blocks of a page that start with their file's name."""
    for _, text in blocks(page):
        if name := file_named_in(text):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


def says_the_same(shown, printed):
    """Times and IDs may differ, and `...` in the page stands for anything."""
    shown, printed = (_CHANGES_EACH_TIME.sub("*", text) for text in (shown, printed))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown, printed, flags)


def free_port():
    with socket.create_server(("localhost", 0)) as server:
        return server.getsockname()[1]


class Reader:
    """Saves a page's files in a folder, and runs its `console` blocks there."""

    def __init__(self, folder):
        self.folder = folder
        self.background = []
        self.port = str(free_port())
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "TZ": "UTC", "LC_ALL": "C.UTF-8"}

    def follow(self, page):
        for language, text in blocks(page):
            text = text.replace("8765", self.port)
            if name := file_named_in(text):
                (self.folder / name).write_text(text)
            elif language == "console":
                for entry in re.split(r"(?m)^\$ ", text)[1:]:
                    command, _, shown = entry.partition("\n")
                    self.type(command, shown)

    def type(self, command, shown):
        if command.startswith("export "):
            name, value = shlex.split(command)[1].split("=", 1)
            self.env[name] = value
        elif command.endswith(" &"):
            if command.startswith("cronfp run"):
                # Just before the minute turns, it would launch two fires where the page shows one.
                eventually(lambda: datetime.now().second < 40)
            line = f"exec {command.removesuffix(' &')}"
            self.background.append(
                subprocess.Popen(line, shell=True, cwd=self.folder, env=self.env)
            )
        else:
            if self.background and command.startswith(_ONLY_LOOKS):  # a person is slower
                with suppress(AssertionError):  # the one below shows what was printed
                    eventually(lambda: says_the_same(shown, self.output_of(command)))
            printed = self.output_of(command)
            assert says_the_same(shown, printed), f"$ {command}\n{printed}"

    def output_of(self, command):
        done = subprocess.run(
            f"{command} 2>&1",
            shell=True,
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            text=True,
            timeout=120,
        )
        return done.stdout

    def close(self):
        for process in self.background:
            process.terminate()
            process.wait(60)
