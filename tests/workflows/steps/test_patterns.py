"""The patterns of `expected` and `continue_on.output`."""

import pytest

from cronfp.workflows.steps.patterns import any_line_matches, compile_pattern


@pytest.mark.parametrize(
    ("pattern", "whole", "line", "matches"),
    [
        ("ok", True, "ok\r\n", True),
        ("ok", True, "not ok", False),
        ("ok", False, "not ok", True),
        ("o.", False, "ok", False),
        ("re:o.", True, "not ok", True),
        ("re:^re", False, "more", False),
        ("re:x", True, "re:y", False),
        (r"re:ok\z", False, "ok\n", True),
        (r"re:a\.b", False, "axb", False),
        (r"re:a\.b\d", False, "a.b1", True),
        ("ok", True, "ok ", False),
        ("re:^[[:xdigit:]]+$", False, "c0ffee", True),
        ("re:^[a&&b]$", False, "&", True),
        (r"re:^\d$", False, "\u0663", False),
        ("re:(?i)É", False, "é", True),
        ("re:.*?warning", False, "a warning", True),
    ],
)
def test_a_line_matches_as_it_does_in_go(pattern, whole, line, matches):
    assert any_line_matches(["other", line], [pattern], whole) == matches


@pytest.mark.parametrize(
    "pattern", ["a(?=b)", r"(a)\1", r"\pL", "a*+", "a{,3}", "[[:nope:]]", "a(?i)b"]
)
def test_a_pattern_that_python_might_read_otherwise_is_refused(pattern):
    assert compile_pattern(pattern) is None


def test_a_leading_wildcard_is_dropped_so_that_a_search_stays_linear():
    assert compile_pattern(".*warning.*").pattern == "warning.*"
