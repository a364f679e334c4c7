"""Which templates call `dagu start`, and what is added to them."""

import shlex

import pytest

from cronfp.workflows.steps.dagu_template import dagu_template

OURS = {"run-id": "7", "context": "local"}


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("dagu start a", "dagu start a --run-id=7 --context=local -- A=1"),
        (
            "/opt/dagu-2.15 start -q a",
            "/opt/dagu-2.15 start -q a --run-id=7 --context=local -- A=1",
        ),
        ("dagu start -r x a", "dagu start -r x a --context=local -- A=1"),
        ("dagu --context prod start a --run-id=x", "dagu --context prod start a --run-id=x -- A=1"),
        ("dagu start a -- -r B=2", "dagu start a --run-id=7 --context=local -- -r B=2 A=1"),
        (
            "env DAGU_HOME=/x/dagu dagu start a",
            "env DAGU_HOME=/x/dagu dagu start a --run-id=7 --context=local -- A=1",
        ),
    ],
)
def test_a_call_of_dagu_start_gets_the_options_that_it_lacks(text, want):
    assert dagu_template(shlex.split(text)).argv("start", OURS, (("A", "1"),)) == tuple(
        shlex.split(want)
    )


@pytest.mark.parametrize(
    "text",
    [
        "dagu",
        "dagu enqueue start",
        "mydagu start a",
        "ssh host dagu start a",
        "sh -c 'dagu start a'",
    ],
)
def test_any_other_command_is_none(text):
    assert dagu_template(shlex.split(text)) is None
