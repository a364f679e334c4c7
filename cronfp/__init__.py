"""Cron schedules as lazy streams, and a scheduler for Dagu's DAGs.

>>> from cronfp import next_fire
>>> next_fire("0 9 * * mon-fri", "2027-01-01T12:00")[:2]
Fires(2027-01-04 09:00, 2027-01-05 09:00)

The public names are listed in `__init__.pyi`. Each loads on first use, so that `import cronfp` brings in no YAML,
SQLite, plotting or CLI library.
"""

import lazy_loader

from cronfp.core.schedules.fires import Fires
from cronfp.core.schedules.schedule import Schedule

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _repr_html_(self: Schedule | Fires) -> str:
    """What Jupyter shows. It is attached here because `core` knows nothing of `explore`."""
    from cronfp.explore.display.html import to_html

    return to_html(self)


Schedule._repr_html_ = Fires._repr_html_ = _repr_html_
