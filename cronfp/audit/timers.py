"""Find the files that make up a systemd timer: its unit and its drop-ins."""

from pathlib import Path


def units_changed_by(path: Path) -> list[Path]:
    """Return the timers of which a file is the unit or a drop-in."""
    if path.suffix.lower() == ".timer":
        return [path]
    folder = path.parent
    if path.suffix != ".conf" or not f".{folder.name}".endswith(".timer.d"):
        return []
    units = sorted(folder.parent.glob("*.timer"))
    served = [unit for unit in units if folder.name in _drop_in_folders(unit.stem)]
    return served or [folder.with_suffix("")]  # it overrides a unit that some package installs


def files_of(unit: Path) -> list[Path]:
    """Return a timer's unit or template, and then its drop-ins in the order in which they apply."""
    template = unit.with_name(f"{_template_of(unit.stem)}.timer")
    main = [path for path in (unit, template) if path.exists()][:1]
    by_name = {}
    for folder in _drop_in_folders(unit.stem):
        for drop_in in unit.with_name(folder).glob("*.conf"):
            if drop_in.is_file():
                by_name[drop_in.name] = drop_in
    return [*main, *(by_name[name] for name in sorted(by_name))]


def _template_of(name: str) -> str:
    prefix, at, _ = name.partition("@")
    return prefix + at


def _drop_in_folders(name: str) -> list[str]:
    """Return a timer's drop-in folders, the most general first. Later files override earlier ones.

    >>> _drop_in_folders("db-dump@eu")
    ['timer.d', 'db-.timer.d', 'db-dump@.timer.d', 'db-dump@eu.timer.d']
    """
    prefix = name.partition("@")[0]
    families = [prefix[: end + 1] for end, character in enumerate(prefix) if character == "-"]
    names = dict.fromkeys([*families, _template_of(name), name])
    return ["timer.d", *(f"{each}.timer.d" for each in names)]
