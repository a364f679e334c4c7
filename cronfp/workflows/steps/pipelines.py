"""Find the pipelines in a shell script.

This parses only as much of the shell's grammar as is needed to tell where each command of a
pipeline starts and ends.
"""

import re
from typing import NamedTuple

_BLANKS = re.compile(r"(?:[ \t]|\\\n|#[^\n]*)*")
_OPERATOR = re.compile(r";;&?|;&|&&|\|[|&]?|&(?!>)|[;\n)]")
_SUBSHELL = re.compile(r"\((?!\()")
_HERE_DOCUMENT = re.compile(r"""<<(?P<dash>-?)[ \t]*(?P<word>(?:'[^']*'|"[^"]*"|[^\s;&|<>()])+)""")
_END_OF_WORD = re.compile(r"[ \t\n;|)]|&(?!>)|<<(?!<)|\Z")
_PLAIN_TEXT = re.compile(r"\\.|\$'(?:\\.|[^'\\])*'|'[^']*'|<<<|[<>]&|>\||.", re.DOTALL)
_PLAIN_TEXT_IN_QUOTES = re.compile(r"\\.|.", re.DOTALL)
_OPENER = re.compile(r"""\$\(\(|[$<>]\(|\$\{|[`"(]""")
_OPENER_IN_QUOTES = re.compile(r"\$\(\(|\$\(|\$\{|`")

_SEPARATORS = (";", "&", "&&", "||", "\n")
_ENDS_OF_A_CASE = (";;", ";&", ";;&")
_PREFIXES = ("then", "do", "else", "elif", "!", "time")
_CLOSING_WORDS = {
    "{": "}",
    "if": "fi",
    "for": "done",
    "select": "done",
    "while": "done",
    "until": "done",
}


class Word(NamedTuple):
    """A word or an operator, and its position. A compound command counts as its first word."""

    text: str
    start: int
    end: int


Pipeline = list[list[Word]]
"""The words of each command in a pipeline."""


class _Unfinished(Exception):
    """The script ends inside a quote or a compound command."""


def pipelines_in(script: str) -> list[Pipeline]:
    """Return every pipeline of two or more commands. A script that can't be parsed has none.

    >>> [pipeline] = pipelines_in("echo 'a|b'; n=$(ls /tmp | wc -l)")
    >>> [[word.text for word in command] for command in pipeline]
    [['ls', '/tmp'], ['wc', '-l']]
    """
    parser = _Parser(script)
    try:
        parser.read_commands(until="")
    except (_Unfinished, RecursionError):
        return []
    return [pipeline for pipeline in parser.pipelines if len(pipeline) > 1 and all(pipeline)]


class _Parser:
    def __init__(self, script: str) -> None:
        self.pipelines: list[Pipeline] = []
        self._script = script
        self._at = 0
        self._in_backticks = False
        self._here_documents: list[re.Match[str]] = []  # those that start on the next line

    def read_commands(self, until: str) -> str:
        """Read up to a closing word or the end of a case, and return which it was."""
        pipeline: Pipeline = [[]]
        while True:
            command = pipeline[-1]
            starts_a_command = not command or _names_a_function(command)
            word = self._next_word(starts_a_command)
            is_closing = word.text == until and (not command or until in ("", ")", "`"))
            if is_closing or (until == "esac" and word.text in _ENDS_OF_A_CASE):
                self.pipelines.append(pipeline)
                return word.text
            if word.text in ("", ")"):
                raise _Unfinished
            if not command and word.text in ("\n", *_PREFIXES):
                continue
            if word.text in ("|", "|&"):
                pipeline.append([])
            elif word.text in _SEPARATORS:
                self.pipelines.append(pipeline)
                pipeline = [[]]
            elif starts_a_command:
                command.append(self._with_its_body(word))
            else:
                command.append(word)

    def _with_its_body(self, first: Word) -> Word:
        """Read the rest of a compound command, if a word starts one."""
        if first.text in _CLOSING_WORDS:
            self.read_commands(until=_CLOSING_WORDS[first.text])
        elif first.text == "case":
            self._read_cases()
        elif first.text == "[[":
            self._skip_to("]]")
        return first._replace(end=self._at)

    def _read_cases(self) -> None:
        self._skip_to("in")
        while self._read_patterns() and self.read_commands(until="esac") != "esac":
            pass

    def _read_patterns(self) -> bool:
        """Read the patterns of one case. Return False if there are no more cases."""
        while True:
            self._skip(_BLANKS)
            if self._script.startswith("(", self._at):
                self._at += 1
            word = self._next_word().text
            if word not in ("\n", ""):
                break
            if not word:
                raise _Unfinished
        if word != "esac":
            self._skip_to(")")
        return word != "esac"

    def _skip_to(self, wanted: str) -> None:
        while (word := self._next_word().text) != wanted:
            if not word:
                raise _Unfinished

    # Words

    def _next_word(self, starts_a_command: bool = False) -> Word:
        """Read one word or operator. At the end of the script, its text is empty."""
        self._skip(_BLANKS)
        start = self._at
        if self._is_at_a_closing_backtick():
            self._at += 1
        elif starts_a_command and self._skip(_SUBSHELL):
            self.read_commands(until=")")
        elif not self._skip(_OPERATOR):
            self._read_word()
        word = Word(self._script[start : self._at], start, self._at)
        if word.text == "\n":
            self._skip_here_documents()
        return word

    def _is_at_a_closing_backtick(self) -> bool:
        return self._in_backticks and self._script.startswith("`", self._at)

    def _read_word(self) -> None:
        if not self._script.startswith("<<<", self._at) and (found := self._skip(_HERE_DOCUMENT)):
            self._here_documents.append(found)
            return
        while self._at < len(self._script):
            self._read_piece(_OPENER, _PLAIN_TEXT)
            if _END_OF_WORD.match(self._script, self._at) or self._is_at_a_closing_backtick():
                return

    def _read_piece(self, openers: re.Pattern[str], plain_text: re.Pattern[str]) -> None:
        """Read one character of a word, or a whole quoted or substituted part of it."""
        opener = self._skip(openers)
        if opener is None:
            self._skip(plain_text)
        elif opener[0] == "`":
            self._in_backticks = True
            self.read_commands(until="`")
            self._in_backticks = False
        elif opener[0] == '"':
            self._read_text('"', _OPENER_IN_QUOTES, _PLAIN_TEXT_IN_QUOTES)
        elif opener[0] == "${":
            self._read_text("}", _OPENER, plain_text)
        elif opener[0] in ("(", "$(("):  # arithmetic or a pattern, in which `|` is no pipe
            for _ in range(opener[0].count("(")):
                self._read_text(")", _OPENER, _PLAIN_TEXT)
        else:
            self.read_commands(until=")")

    def _read_text(
        self, closer: str, openers: re.Pattern[str], plain_text: re.Pattern[str]
    ) -> None:
        while not self._script.startswith(closer, self._at):
            if self._at >= len(self._script):
                raise _Unfinished
            self._read_piece(openers, plain_text)
        self._at += 1

    def _skip_here_documents(self) -> None:
        for opening in self._here_documents:
            word = re.escape(re.sub(r"""['"\\]""", "", opening["word"]))
            indent = "\t*" if opening["dash"] else ""
            self._skip(re.compile(rf".*?(?:^{indent}{word}$|\Z)", re.MULTILINE | re.DOTALL))
        self._here_documents = []

    def _skip(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._script, self._at)
        if found:
            self._at = found.end()
        return found


def _names_a_function(command: list[Word]) -> bool:
    """Return whether a command so far is the head of a function's definition."""
    return command[0].text == "function" or command[-1].text.replace(" ", "").endswith("()")
