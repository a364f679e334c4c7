"""What the processes that we start get of this one's environment."""

import os

SECRET_VARIABLES = ("CRONFP_NOTIFY", "CRONFP_HEARTBEAT")


def host_environment() -> dict[str, str]:
    """This process's variables, less the secrets that are the scheduler's own."""
    return {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES}
