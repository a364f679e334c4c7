"""References in text that no shell will see."""

import subprocess

import pytest

from cronfp import CronError
from cronfp.workflows.steps.operators import is_understood
from cronfp.workflows.steps.references import references
from cronfp.workflows.steps.variables import Scope, compact_json, escaped, expand, fill_in, with_env

JSON = (
    ' {"files": ["a", "b"], "size": 3.0, "half": 0.5, "tags": {"z": "<", "a": "é"}, "said": '
    '"\\"hi\\""}'
)
SCOPE = Scope({"HOST": "host", "HOSTS": JSON}, arguments=("first", "")).plus(
    {"A": "1", "EMPTY": "", "CODE": "$A", "J": JSON, "LIST": "[7]", "BROKEN": "{", "SAID": '"hi"'},
    **{
        "params.P": "p",
        "params": "{}",
        "context.run.id": "r1",
        "context.attempt.started_at": "noon",
    },
)


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("$A ${A} ${env.A} $HOST", "1 1 1 host"),
        ("$A.txt", "1.txt"),
        ("$1 ${1}", "first first"),
        ("${params.P} ${params}", "p {}"),
        ("${context.run.id} ${run.id} ${run.started_at}", "r1 r1 noon"),
        ("'${params.P}'", "'p'"),
        ("${J.files[1]} ${J.size} ${J.half}", "b 3 0.5"),
        ("$J.files[0] next", "a next"),
        ("${LIST.[0]}", "7"),
        ("'${J.size}'", "'3'"),
        ("${J.tags}", '{"a":"é","z":"\\u003c"}'),
        ("${J.said}", '"hi"'),
        ('"${J.said}"', '"\\"hi\\""'),
        ('"${SAID}"', '"\\"hi\\""'),
        ('"$SAID" "${SAID}', '""hi"" ""hi"'),
        ("'\"${A}\"'", "'\"1\"'"),
        (r"\$A \\$A", r"$A \\1"),
        (r"\\\$A", r"\\$A"),
        ("'a' it's $A", "'a' it's 1"),
        ('"${SAID:-x}" $J.said $A', '""hi"" "hi" 1'),
        ("it's $A", "it's 1"),
        ("'a' $A 'b'", "'a' 1 'b'"),
        (r"\' $A \'", r"\' 1 \'"),
        ("${A}'$A'", "1'1'"),
        ("'$' $A 'x'", "'$' 1 'x'"),
    ],
)
def test_a_reference_is_filled_in(text, want):
    assert expand(text, SCOPE) == want


@pytest.mark.parametrize(
    "text",
    [
        "$NOTHING ${NOTHING} ${NOTHING:-x} ${params.Q} ${env.NOTHING}",
        "$0 $2 $3",
        "$ $(date) ${} ${-}",
        "$params $params.P",
        "'$A' '${A:-x}' '\"${HOST}\"'",
        "${HOSTS.size}",
        "${BROKEN.size} ${A.size} ${J.size.x}",
        "${A^^}",
    ],
)
def test_a_reference_to_nothing_stays_as_it_is_written(text):
    assert expand(text, SCOPE) == text


def test_a_value_is_not_read_again():
    assert expand("$CODE", SCOPE) == "$A"


def test_a_json_field_that_is_not_there_is_an_error():
    with pytest.raises(CronError, match=r"nothing at \.files\[2\]"):
        expand("${J.files[2]}", SCOPE)


def test_text_for_a_program_keeps_its_own_escapes_and_operators():
    filled = fill_in(r"\$A ${A:-x} \${params.P}", SCOPE, lambda found: found.value)
    assert filled == r"\$A ${A:-x} ${params.P}"


def test_a_text_may_expand_to_one_megabyte_and_no_more():
    scope = Scope({"HALF": "x" * 2**19, "ONE": "x"})
    assert len(expand("$HALF$HALF", scope)) == 2**20
    with pytest.raises(CronError, match="1 MB"):
        expand("$HALF$HALF$ONE", scope)


def test_a_variable_can_use_those_above_it():
    pairs = (("B", "$A-$C"), ("C", "c"), ("D", "$B+$C"))
    env = with_env(pairs, SCOPE).env
    assert (env["B"], env["D"]) == ("1-$C", "1-c+c")


def test_a_scope_over_the_host_keeps_its_own_values():
    assert Scope({"A": "own"}).over({"A": "host", "B": "host"}).env == {"A": "own", "B": "host"}


def test_json_and_quoted_text_are_written_as_go_writes_them():
    assert compact_json({"b": [1, "&>"], "a": None}) == '{"a":null,"b":[1,"\\u0026\\u003e"]}'
    assert escaped("\\\a\b\f\r\t\v\x00é") == r"\\\a\b\f\r\t\v\x00é"


def test_the_operator_of_a_reference():
    assert [each.operator for each in references("${A:-x} ${#A} ${A.b} $A")] == [":-x", "}", "", ""]


OPERATORS = [
    *(f"{colon}{sign}word" for colon in ("", ":") for sign in "-+"),
    ":-$OTHER",
    ":-$UNSET",
    "?word",
    ":0",
    ":2",
    ":2:3",
    ":2:0",
    ":1:-2",
    ": -3",
    ": -3:2",
    ": -11",
    ": -12",
    "#*.",
    "##*.",
    "%.*",
    "%%.*",
    "##*",
    "#x",
    "%[a-z]?",
    "/./-",
    "//./-",
    "/.sql",
]


@pytest.mark.parametrize("value", ["dump.sql.gz", ""])
def test_operators_give_what_bash_gives(value):
    env = {"V": value, "OTHER": "other"}
    usable = [operator for operator in OPERATORS if value or operator != ":1:-2"]
    text = "|".join(["${#V}", *(f"${{V{operator}}}" for operator in usable)])
    by_bash = subprocess.check_output(
        ["/bin/bash", "-c", f'printf %s "{text}"'], env=env, text=True
    )
    assert expand(text, Scope(env)) == by_bash


def test_a_required_variable_that_is_empty_is_an_error():
    assert expand("${A:?set it}", SCOPE) == "1"
    with pytest.raises(CronError, match="EMPTY is empty: set it"):
        expand("${EMPTY:?set it}", SCOPE)


def test_the_operators_that_equal_a_shells_are_understood():
    assert [operator for operator in [*OPERATORS, "}"] if not is_understood(operator)] == []


@pytest.mark.parametrize(
    "operator", ["^^", ":=x", ":-$(id)", "#[[:digit:]]", "#[^a]", "/a*/b", ":01"]
)
def test_any_other_operator_is_not(operator):
    assert not is_understood(operator)
