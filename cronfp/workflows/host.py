"""The environment that the processes we start inherit from this one."""

import os

SECRET_VARIABLES = ("CRONFP_NOTIFY", "CRONFP_HEARTBEAT")


def host_environment() -> dict[str, str]:
    """Return this process's variables, without the scheduler's own secrets."""
    return {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES}
