"""Parse the profiles and notifications that Dagu's web interface stores outside a DAG's file."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from cronfp.core.errors import quote

SettingsRecord = Mapping[str, Any]
_EVERYWHERE = ""
_GLOBAL_PROFILE = "_global"
_WORKSPACE_PROFILE = "_workspace."


class DagSettings(NamedTuple):
    """Profiles and notifications, by the name of a DAG or a workspace.

    An empty name stands for every workspace.
    """

    profiles: Mapping[str, str] = {}
    workspace_profiles: Mapping[str, str] = {}
    with_variables: frozenset[str] = frozenset()
    notifies: Mapping[str, bool] = {}
    workspace_notifies: Mapping[str, bool] = {}

    def profile_of(self, stem: str, workspace: str) -> str | None:
        """Return the profile that Dagu's scheduler runs a file with."""
        return self.profiles.get(stem) or self.workspace_profiles.get(workspace) or None

    def reasons_for_dagu(self, stem: str, name: str, workspace: str) -> Iterator[str]:
        """Yield each setting that a DAG would lose if it were not delegated to Dagu."""
        if profile := self.profile_of(stem, workspace):
            yield f"it has the profile {quote(profile)} in Dagu"
        if self.with_variables & {_EVERYWHERE, workspace}:
            yield "it inherits variables from a profile in Dagu"
        if self._is_notified(stem, name, workspace):
            yield "it has notifications in Dagu"

    def _is_notified(self, stem: str, name: str, workspace: str) -> bool:
        """Return whether Dagu sends notifications for a DAG. The most specific setting wins."""
        answers = [
            self.notifies.get(stem),
            self.notifies.get(name),
            self.workspace_notifies.get(workspace),
            self.workspace_notifies.get(_EVERYWHERE),
        ]
        return next((answer for answer in answers if answer is not None), False)


def read_dag_settings(
    of_dags: Mapping[str, SettingsRecord],
    profiles: Mapping[str, SettingsRecord],
    notifications: Iterable[SettingsRecord],
    routes: Iterable[SettingsRecord],
) -> DagSettings:
    """Parse Dagu's records. `of_dags` and `profiles` are keyed by their files' stems."""
    inherited = {
        workspace: record.get("profile") or {}
        for name, record in profiles.items()
        if (workspace := _workspace_of(name)) is not None
    }
    return DagSettings(
        profiles={
            stem: (record.get("settings") or {}).get("Profile", "")
            for stem, record in of_dags.items()
        },
        workspace_profiles={
            name: each.get("defaultProfile", "") for name, each in inherited.items() if name
        },
        with_variables=frozenset(name for name, each in inherited.items() if each.get("Entries")),
        notifies={each.get("dagName", ""): bool(each.get("enabled")) for each in notifications},
        workspace_notifies={
            each.get("workspace", _EVERYWHERE): _has_routes(each)
            for each in routes
            if _applies(each)
        },
    )


def _workspace_of(profile: str) -> str | None:
    """Return the workspace whose defaults a profile holds, or None for an ordinary profile."""
    if profile == _GLOBAL_PROFILE:
        return _EVERYWHERE
    if profile.startswith(_WORKSPACE_PROFILE):
        return bytes.fromhex(profile.removeprefix(_WORKSPACE_PROFILE)).decode()
    return None


def _applies(routes: SettingsRecord) -> bool:
    return not (routes.get("workspace") and routes.get("inheritGlobal"))


def _has_routes(routes: SettingsRecord) -> bool:
    return bool(routes.get("enabled")) and any(
        route.get("enabled") for route in routes.get("routes") or ()
    )
