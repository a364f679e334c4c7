"""The list of commands, grouped by who uses them."""

from typing import NamedTuple


class Command(NamedTuple):
    """Where a command's function is, and its line in the list.

    Only the one that is asked for is imported, so that it answers quickly.
    """

    function: str
    summary: str


GROUPS = {
    "Working with schedules": {
        "next": Command("preview:next_", "Explain an expression, and list its next fires."),
        "convert": Command("convert:convert", "Write a schedule for another system."),
        "audit": Command("audit:audit", "List and check the schedules in a repository."),
    },
    "Writing DAGs": {
        "check": Command("check:check", "Say when each DAG fires, and whether it can run."),
        "start": Command("steering:start", "Run one DAG now."),
        "simulate": Command("simulate:simulate", "Predict what the scheduler would do."),
    },
    "Running the scheduler": {
        "run": Command("running:run", "Launch each DAG on time."),
        "status": Command("status:status", "Say whether all is well."),
        "history": Command("history:history", "List what became of each fire."),
        "logs": Command("logs:logs", "Print what a run wrote."),
    },
    "Stepping in": {
        "stop": Command("steering:stop", "End a DAG's runs."),
        "pause": Command("steering:pause", "Skip a DAG's fires for now."),
        "resume": Command("steering:resume", "Let a paused DAG fire again."),
        "retry": Command("steering:retry", "Run a failed fire again."),
        "backfill": Command("steering:backfill", "Run past fires that have no success."),
    },
    "Housekeeping": {
        "backup": Command("backup:backup", "Copy the state file."),
        "forget": Command("status:forget", "Let go of a folder that is gone."),
        "index": Command("index:index", "Write registry cards for cronfp's own API."),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
