"""Look up the dialects by name."""

from functools import cache
from typing import Literal, get_args

from cronfp.core.cron.classic import DAGU, SECONDS, VIXIE
from cronfp.core.cron.dialect import Dialect
from cronfp.core.errors import CronError, quote

DialectName = Literal[
    "dagu", "vixie", "seconds", "quartz", "spring", "aws", "systemd", "kubernetes", "github"
]
AnyDialect = DialectName | Dialect
DEFAULT_DIALECT: DialectName = "dagu"
DIALECT_NAMES: tuple[DialectName, ...] = get_args(DialectName)

_CLASSIC = {dialect.name: dialect for dialect in (DAGU, VIXIE, SECONDS)}


def dialect_named(name: str) -> DialectName:
    """Validate the name of a dialect."""
    for known in DIALECT_NAMES:
        if name == known:
            return known
    raise CronError(
        f"unknown dialect {quote(name)}", remedy=f"choose from {', '.join(DIALECT_NAMES)}"
    )


def dialect_of(dialect: AnyDialect) -> Dialect:
    """Convert any `dialect` argument to a `Dialect`."""
    if isinstance(dialect, str) and dialect in _CLASSIC:
        return _CLASSIC[dialect]
    if isinstance(dialect, Dialect):
        return dialect
    name = dialect_named(dialect)
    return _other_dialects()[name]


@cache
def _other_dialects() -> dict[str, Dialect]:
    """Import the less common dialects, on first use."""
    from cronfp.core.cron import systemd, systems

    defined = [*vars(systems).values(), *vars(systemd).values()]
    return {each.name: each for each in defined if isinstance(each, Dialect)}
