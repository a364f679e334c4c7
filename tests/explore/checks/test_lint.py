import pytest

from cronfp import lint
from tests.support.model import MADRID


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("0 0 31 2 *", "never"),
        ("*/7 * * * *", "uneven-step"),
        ("0 0-23/5 * * *", "uneven-step"),
        ("*/90 * * * *", "step-too-large"),
        ("0 0 13 * 5", "day-or-weekday"),
        ("* 9 * * *", "every-minute"),
        ("* */6 * * *", "every-minute"),
        ("0 9 * * mon/2", "weekday-step"),
        ("0 0 31 * *", "short-month"),
        ("0 0 1,30 * *", "short-month"),
        ("0 0 * * 5#5", "short-month"),
        ("TZ=Europe/Madrid 30 2 * * *", "dst-moved"),
        ("TZ=Europe/Madrid 0 2,3 * * *", "dst-merged"),
        ("TZ=Europe/Madrid 0 */2 * * *", "dst-dropped dst-doubled"),
        ("0 0 5,* * 1", "dialect"),
    ],
)
def test_lint_finds(text, codes):
    assert [finding.code for finding in lint(text)] == codes.split()
    assert all(finding.suggestion for finding in lint(text))


@pytest.mark.parametrize(
    "text",
    [
        "* * * * *",
        "*/5 9-17 * * 1-5",
        "* 9-17 * * *",
        "0 9-17/3 * * *",
        "5/15 * * * *",
        "0 0 L */3 *",
        "0 0 31 1,3 *",
        "30 2 * * 1-5",
    ],
)
def test_an_ordinary_schedule_has_no_finding(text):
    assert lint(text, tz=MADRID) == []
