"""Save how far an attempt has got, so that a retry can resume at the step that failed.

Each attempt has a progress file beside its scratch folder. It holds the steps' outputs, which may
be secret, and so it is not in the state file or among the logs.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.workflows.steps.progress import StepResult
from cronfp.workflows.steps.workflow import Step


class EarlierAttempt(NamedTuple):
    """An earlier attempt at the same fire, and the names of the steps that succeeded in it.

    `succeeded` is None if the attempt was lost, so that its record doesn't say.
    """

    id: str
    succeeded: frozenset[str] | None = frozenset()


class Progress(NamedTuple):
    """The steps that an attempt has finished, by their positions, and its scratch folder's name."""

    steps_digest: str
    scratch: str
    has_files: bool = False
    results: Mapping[int, StepResult] = {}


def progress_folder(work: Path, run_id: str) -> Path:
    """Return the folder of an attempt's progress files. It has one for each workflow."""
    return work / f"{run_id}.progress"


def cannot_resume(lost: str) -> CronError:
    """Return the error for a retry that might have to repeat a step."""
    remedy = "to run every step again, use `cronfp retry --from-start`"
    return CronError(f"cannot resume, because {lost} can't be found", remedy=remedy)


class ProgressFile:
    """The progress of one workflow in one attempt. `work` holds the scratch folders."""

    def __init__(self, work: Path, run_id: str, part: int, steps: Sequence[Step]) -> None:
        self._work = work
        self._run_id = run_id
        self._part = part
        self._steps = steps
        self.progress = Progress(_digest(steps), run_id)

    @property
    def scratch(self) -> Path:
        """Return the attempt's scratch folder."""
        return self._work / self.progress.scratch

    def resume(self, earlier: Sequence[EarlierAttempt]) -> bool:
        """Take over the progress of the latest earlier attempt. Return False if its steps differ.

        Raises:
            CronError: A step has succeeded, or may have, and what it left can't be found.
        """
        for attempt in reversed(earlier):
            found = self._read(attempt.id)
            if found and found.steps_digest != self.progress.steps_digest:
                return False
            if not self._is_complete(found, attempt):
                raise cannot_resume("the outputs of the earlier attempt")
            if found:
                self._take_over(found)
                break
        return True

    def _is_complete(self, found: Progress | None, attempt: EarlierAttempt) -> bool:
        """Return whether what was found accounts for every step that succeeded in an attempt."""
        if attempt.succeeded is None:
            return found is not None or len(self._steps) == 1
        saved = {self._steps[index].name for index in found.results} if found else set()
        return attempt.succeeded & {step.name for step in self._steps} <= saved

    def _take_over(self, found: Progress) -> None:
        if not any(result.status == "success" for result in found.results.values()):
            return  # nothing depends on its scratch folder, so this attempt gets a clean one
        if found.has_files and not _has_files(self._work / found.scratch):
            raise cannot_resume("the scratch folder of the earlier attempt")
        self.progress = found

    def _file(self, run_id: str) -> Path:
        return progress_folder(self._work, run_id) / f"{self._part}.json"

    def _read(self, run_id: str) -> Progress | None:
        try:
            fields = json.loads(self._file(run_id).read_bytes())
        except (OSError, ValueError):
            return None
        results = {int(index): StepResult(**each) for index, each in fields.pop("results").items()}
        return Progress(**fields, results=results)

    def save(self, results: Mapping[int, StepResult]) -> None:
        """Add some steps' results, and write the file.

        If that fails, the run goes on. A retry then sees from its record that steps are missing.
        """
        results = {**self.progress.results, **results}
        self.progress = self.progress._replace(has_files=_has_files(self.scratch), results=results)
        finished = {
            index: {
                "name": result.name,
                "status": result.status,
                "tolerated": result.tolerated,
                "output": result.output,
            }
            for index, result in results.items()
            if result.status in ("success", "skipped")
        }
        file = self._file(self._run_id)
        draft = file.with_suffix(".draft")
        with suppress(OSError):
            file.parent.mkdir(mode=0o700, exist_ok=True)
            with draft.open("w", encoding="utf-8") as stream:
                json.dump(self.progress._asdict() | {"results": finished}, stream)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(file)


def _has_files(folder: Path) -> bool:
    with suppress(OSError):
        return any(folder.iterdir())
    return False


def _digest(steps: Sequence[Step]) -> str:
    """Hash some steps. Unused fields are left out, so that an upgrade does not change the hash."""
    blank = Step("")
    used = [
        {field: value for field, value in step._asdict().items() if value != getattr(blank, field)}
        for step in steps
    ]
    return sha256(json.dumps(used, sort_keys=True).encode()).hexdigest()
