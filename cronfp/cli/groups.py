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
        "check": Command("check:check", "Validate DAGs, and show when each fires."),
        "start": Command("control:start", "Run one DAG now."),
        "simulate": Command("simulate:simulate", "Predict what the scheduler would do."),
    },
    "Running the scheduler": {
        "run": Command("run:run", "Launch each DAG on time."),
        "status": Command("status:status", "Show any problems, and the state of each DAG."),
        "history": Command("history:history", "List past runs, and skipped or missed fires."),
        "logs": Command("logs:logs", "Print a run's output."),
    },
    "Controlling runs": {
        "stop": Command("control:stop", "Cancel a DAG's runs."),
        "pause": Command("control:pause", "Skip a DAG's fires until it is resumed."),
        "resume": Command("control:resume", "Let a paused DAG fire again."),
        "retry": Command("control:retry", "Resume a failed run."),
        "backfill": Command("control:backfill", "Run past fires that have not succeeded."),
    },
    "Maintenance": {
        "backup": Command("backup:backup", "Copy the state file."),
        "forget": Command("status:forget", "Stop reporting a folder that is no longer used."),
        "index": Command("index:index", "Write a searchable reference of cronfp's API."),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
