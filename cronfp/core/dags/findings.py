"""The results of `lint`: things in a schedule or its file that are legal but probably not meant."""

from typing import NamedTuple


class Finding(NamedTuple):
    """Something doubtful in a schedule: a short code, what it does, and what to write instead."""

    code: str
    message: str
    suggestion: str

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.suggestion}"


class DagFinding(NamedTuple):
    """A finding, and the DAG that it is about."""

    code: str
    message: str
    suggestion: str
    dag: str

    def __str__(self) -> str:
        return f"{self.dag}: {Finding(*self[:-1])}"
