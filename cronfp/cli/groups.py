"""The list of commands, grouped by who uses them."""

from typing import NamedTuple


class Command(NamedTuple):
    """The location of a command's function, and its line in the help.

    Only the command that is run gets imported, so that it starts quickly.
    """

    function: str
    summary: str


GROUPS = {
    "Working with schedules": {
        "next": Command("next:next_", "Explain an expression, and list its next fires."),
        "convert": Command("convert:convert", "Write a schedule for another system."),
        "audit": Command("audit:audit", "List and check the schedules in a repository."),
    },
    "Writing DAGs": {
        "check": Command("check:check", "Say when each DAG fires, and whether it can run."),
        "start": Command("control:start", "Run one DAG now."),
        "simulate": Command("simulate:simulate", "Predict what the scheduler would do."),
    },
    "Running the scheduler": {
        "run": Command("run:run", "Launch each DAG on time."),
        "status": Command("status:status", "Say whether all is well."),
        "history": Command("history:history", "List what became of each fire."),
        "logs": Command("logs:logs", "Print what a run wrote."),
    },
    "Stepping in": {
        "stop": Command("control:stop", "End a DAG's runs."),
        "pause": Command("control:pause", "Skip a DAG's fires for now."),
        "resume": Command("control:resume", "Let a paused DAG fire again."),
        "retry": Command("control:retry", "Run a failed fire again."),
        "backfill": Command("control:backfill", "Run past fires that have no success."),
    },
    "Housekeeping": {
        "backup": Command("backup:backup", "Copy the state file."),
        "forget": Command("status:forget", "Let go of a folder that is gone."),
        "index": Command("index:index", "Write registry cards for cronfp's own API."),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
