"""Small trees of other systems' files."""

from cronfp import find_schedules

JOB = "apiVersion: batch/v1\nkind: CronJob\nmetadata: {{name: {}}}\nspec:\n  schedule: {}\n"


def write_all(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def found_in(folder, files):
    """The DAGs in some files, and the place of each error."""
    write_all(folder, files)
    errors = []
    dags = find_schedules(folder, tz="Asia/Tokyo", on_error=errors.append)
    return dags, [f"{error.path.relative_to(folder)}:{error.line}" for error in errors]
