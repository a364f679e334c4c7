"""A value that is filled into a command or a script stays text.

Real shells and a real Python are the judges.
"""

import os
import string
import subprocess
import sys

import pytest

from cronfp import CronError
from cronfp.workflows.steps.interpolation import for_program, for_shell
from cronfp.workflows.steps.variables import Scope


def with_param(value):
    return Scope({}, bindings={"params.V": value})


def printed(text, scope, folder):
    line, carried = for_shell(text, scope)
    env = {"PATH": os.environ["PATH"], **scope.env, **carried}
    return subprocess.run(
        ["sh", "-c", line], env=env, cwd=folder, capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize("character", ";&|<>()$`\\\"' \t\n*?[]{}#!^")
def test_a_value_with_a_character_that_a_shell_reads_is_carried_in_a_variable(character):
    value = f"x{character}id"
    assert for_shell("echo ${params.V}", with_param(value)) == (
        "echo ${CRONFP_VALUE_0}",
        {"CRONFP_VALUE_0": value},
    )


def test_a_plain_value_is_written_in_place():
    value = "a-b_c./:=@%+,~9"
    assert for_shell("echo ${params.V}", with_param(value)) == (f"echo {value}", {})


def test_each_carried_value_has_a_variable_of_its_own():
    scope = Scope({}, bindings={"params.A": "a;", "params.B": "b;"})
    assert for_shell("${params.A}${params.B}", scope)[1] == {
        "CRONFP_VALUE_0": "a;",
        "CRONFP_VALUE_1": "b;",
    }


PLACES = [
    'echo "${params.V}"',
    "echo '${params.V}'",
    "echo \"$(echo '${params.V}')\"",
    "echo \"`echo '${params.V}'`\"",
    "(echo '${params.V}')",
    ': "$(: a)\'"; echo "${params.V}"',
    ': "`: a`\'"; echo "${params.V}"',
    ': "it\'s"; echo "${params.V}"',
    ": 'a\\'; echo \"${params.V}\"",
    ': \\\'; echo "${params.V}"',
    ": a#b; echo '${params.V}'",
    ':;# it\'s\necho "${params.V}"',
    ": \"<<'E'\"\necho '${params.V}'",
    ": \"<<E\"\necho '${params.V}'",
    "cat <<E\n${params.V}\nE",
    "cat <<'E'\n${params.V}\nE",
    "cat <<\\E\n${params.V}\nE",
    ': <<E\nit\'s\nE\necho "${params.V}"',
    ": <<-'E'\n\tit's\n\tE\necho \"${params.V}\"",
    ": <<'E'\nE\ncat <<'E'\n${params.V}\nE",
    "cat <<'E' | tail -n 1\n\tE\n${params.V}\nE",
    "'echo' \"${params.V}\"",
    ": <<A; cat <<'B'\nit's\nA\n${params.V}\nB",
    ": <<'A'; cat <<B\nit's\nA\n${params.V}\nB",
    "cat <<'E'; : 'a\nb'\n${params.V}\nE",
]


@pytest.mark.parametrize("text", PLACES)
def test_a_value_stays_text_under_every_kind_of_quoting(text, tmp_path):
    value = "a'; touch ran; $(touch ran) `touch ran` \"  *"
    assert printed(text, with_param(value), tmp_path) == f"{value}\n"
    assert list(tmp_path.iterdir()) == []


def test_a_value_cannot_finish_the_name_of_a_variable_before_it(tmp_path):
    scope = Scope({"A": "short", "AB": "secret"}, bindings={"params.V": "B"})
    assert printed("echo $A${params.V}", scope, tmp_path) == "shortB\n"


def test_a_value_cannot_end_its_here_document():
    with pytest.raises(CronError, match=r"a value for \$\{params.V\} would end its here-document"):
        for_shell("cat <<'E'\n${params.V}\nE", with_param("a\n\tE\ntouch ran"))


def test_a_here_document_that_is_never_closed_runs_to_the_end():
    assert for_shell("cat <<'E'\n${params.V}", with_param("a;b")) == ("cat <<'E'\na;b", {})


def test_nothing_is_filled_into_a_comment():
    assert for_shell("true # ${params.V}", with_param("a")) == ("true # ${params.V}", {})


def test_a_variable_is_left_to_the_shell():
    assert for_shell("echo $A ${A} ${A:-x}", Scope({}).plus({"A": "1"})) == (
        "echo $A ${A} ${A:-x}",
        {},
    )


def test_a_quoted_variable_inside_json_is_escaped_for_it(tmp_path):
    scope = Scope({}).plus({"A": 'say "hi"'})
    assert printed('printf %s \'{"a": "${A}"}\'', scope, tmp_path) == '{"a": "say \\"hi\\""}'
    assert printed('printf %s "${A}"', scope, tmp_path) == 'say "hi"'


@pytest.mark.parametrize(
    ("text", "value", "line"),
    [
        ("cd $A", "~/data", "cd ~/data"),
        ("cd $A", "~", "cd ~"),
        ("cd '$A'", "~/data", "cd '$A'"),
        ("cd $A", "~/a;id", "cd $A"),
        ("cd $A", "~root/a", "cd $A"),
    ],
)
def test_a_path_under_the_home_folder_is_written_out_if_it_is_plain(text, value, line):
    assert for_shell(text, Scope({}).plus({"A": value}))[0] == line


def test_the_hosts_own_variables_are_never_written_out():
    assert for_shell("cd $A", Scope({"A": "~/data"}))[0] == "cd $A"


@pytest.mark.parametrize("quotes", ["'", '"', "'''"])
def test_python_gets_any_value_as_the_text_of_a_string(quotes):
    value = f"{string.punctuation}\n\u2028é"
    script = for_program(
        f"print({quotes}${{params.V}}{quotes})", with_param(value), ["/bin/python3.11"], False
    )
    assert (
        subprocess.check_output([sys.executable, "-X", "utf8", "-c", script]).decode()
        == f"{value}\n"
    )


def test_an_interpreter_is_known_behind_env():
    assert (
        for_program("'${params.V}'", with_param("'"), ["/usr/bin/env", "node"], False)
        == "'\\u0027'"
    )


@pytest.mark.parametrize("character", "'\"\\$`;#(){}\n")
def test_another_language_is_refused_a_value_that_could_be_code(character):
    with pytest.raises(
        CronError, match=r"the value of \$\{params.V\} could be taken for code by ruby"
    ):
        for_program("puts '${params.V}'", with_param(character), ["ruby", "-w", "python"], False)


@pytest.mark.parametrize(
    ("with_variables", "script"),
    [(True, "own $HOST '$OWN' first a b"), (False, "$OWN $HOST '$OWN' first a b")],
)
def test_which_references_another_language_gets(with_variables, script):
    scope = Scope({"HOST": "host"}, arguments=("first",)).plus(
        {"OWN": "own"}, **{"params.V": "a b"}
    )
    assert (
        for_program("$OWN $HOST '$OWN' $1 ${params.V}", scope, ["ruby"], with_variables) == script
    )


@pytest.mark.parametrize(
    "script", ["r'${params.V}'", 'x = "it\'s"; rb"${params.V}"', "# it's\nR'${params.V}'"]
)
def test_a_raw_string_is_refused_a_value_that_would_need_an_escape(script):
    with pytest.raises(CronError, match="could be taken for code"):
        for_program(script, with_param("a*b"), ["python3"], False)
