"""Adding a dialect and a form to a copy of the package, just as "Where things go" says."""

import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import cronfp


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(Path(cronfp.__file__).parent, tmp_path / "cronfp")


def append(file, text):
    file.write_text(file.read_text("utf-8") + dedent(text), "utf-8")


def insert(file, after, text):
    source = file.read_text("utf-8")
    assert source.count(after) == 1
    file.write_text(source.replace(after, after + text), "utf-8")


def printed(package, program):
    command = [sys.executable, "-c", "from cronfp import *\n" + dedent(program)]
    done = subprocess.run(command, cwd=package.parent, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_a_new_dialect_works_everywhere_by_its_abilities(package):
    append(
        package / "core/cron/systems.py",
        """
        LEISURELY = Dialect(
            "leisurely",
            _POSIX_FIELDS,
            abilities=Abilities(forms=("rate",), shortest_gap=timedelta(minutes=10)),
        )
        """,
    )
    insert(package / "core/cron/dialects.py", "DialectName = Literal[", '"leisurely", ')
    program = """
        often = cron_parse("*/5 9 * * mon", dialect="leisurely")
        print(loads(dumps(often)) == often, lint(often)[0].code)
        print(*convert("@every 2h", "leisurely"), *convert("@weekly", "leisurely"))
        print(parse_schedule("rate(3 days)", dialect="leisurely"))
    """
    assert printed(package, program) == [
        "True too-often",
        "rate(2 hours) 0 0 * * SUN",
        "interval('3d')",
    ]


def test_a_new_form_can_be_shown_stored_and_read_from_a_dag_file(package):
    append(
        package / "core/algebra/days_off.py",
        """
        @dataclass(frozen=True, repr=False)
        class InYear(Derived):
            method = "in_year"
            year: int

            def _find(self, search_range):
                days = search_range.days_of(self.base._batches(search_range))
                return (day for day in days if date_of(day).year == self.year)
        """,
    )
    method = """
    def in_year(self, year):
        from cronfp.core.algebra.days_off import InYear

        return InYear(self, year)
"""
    insert(package / "core/schedules/schedule.py", "        tz = _NoZone()\n", method)
    row = '"in_year": [needed("year", ArgumentKind.NUMBER)],'
    insert(package / "core/algebra/forms.py", "STEPS: dict[str, list[Argument]] = {", row)
    (package.parent / "a.yaml").write_text("schedule: [{cron: '@daily', then: [in_year: 2030]}]")
    program = """
        later = cron_parse("@daily", tz="UTC").in_year(2030)
        print(repr(later), cron_next(later, "2027-01-01").date(), explain(later), sep="\\n")
        print(loads(dumps(later)) == later == load_dags("a.yaml", tz="UTC")[0].schedule)
    """
    assert printed(package, program) == [
        "cron_parse('0 0 * * *', tz='UTC').in_year(2030)",
        "2030-01-01",
        "At 00:00 every day (UTC), and then in_year(2030)",
        "True",
    ]
