"""Parse the profiles, notifications and incident policies that Dagu stores outside a DAG's file."""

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
    opens_incidents: Mapping[str, bool] = {}
    workspace_opens_incidents: Mapping[str, bool] = {}

    def profile_of(self, stem: str, workspace: str) -> str | None:
        """Return the profile that Dagu's scheduler runs a file with."""
        return self.profiles.get(stem) or self.workspace_profiles.get(workspace) or None

    def reasons_for_dagu(self, stem: str, name: str, workspace: str) -> Iterator[str]:
        """Yield each setting that a DAG would lose if it were not delegated to Dagu."""
        if profile := self.profile_of(stem, workspace):
            yield f"it has the profile {quote(profile)} in Dagu"
        if self.with_variables & {_EVERYWHERE, workspace}:
            yield "it inherits variables from a profile in Dagu"
        if _most_specific(self.notifies, self.workspace_notifies, stem, name, workspace):
            yield "it has notifications in Dagu"
        if _most_specific(
            self.opens_incidents, self.workspace_opens_incidents, stem, name, workspace
        ):
            yield "it has an incident policy in Dagu"


def _most_specific(
    of_dags: Mapping[str, bool],
    of_workspaces: Mapping[str, bool],
    stem: str,
    name: str,
    workspace: str,
) -> bool:
    """Return a DAG's own setting, or else its workspace's, or else the global one."""
    answers = [
        of_dags.get(stem),
        of_dags.get(name),
        of_workspaces.get(workspace),
        of_workspaces.get(_EVERYWHERE),
    ]
    return next((answer for answer in answers if answer is not None), False)


def read_dag_settings(
    of_dags: Mapping[str, SettingsRecord],
    profiles: Mapping[str, SettingsRecord],
    notifications: Iterable[SettingsRecord],
    routes: Iterable[SettingsRecord],
    incident_policies: Iterable[SettingsRecord],
) -> DagSettings:
    """Parse Dagu's records. `of_dags` and `profiles` are keyed by their files' stems."""
    inherited = {
        workspace: record.get("profile") or {}
        for name, record in profiles.items()
        if (workspace := _workspace_of(name)) is not None
    }
    policies = [each for each in incident_policies if not each.get("inheritParent")]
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
            each.get("workspace", _EVERYWHERE): _has_enabled(each, "routes")
            for each in routes
            if _applies(each)
        },
        opens_incidents={
            each["dagName"]: _has_enabled(each, "policies")
            for each in policies
            if each.get("dagName")
        },
        workspace_opens_incidents={
            each.get("workspace", _EVERYWHERE): _has_enabled(each, "policies")
            for each in policies
            if not each.get("dagName")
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


def _has_enabled(record: SettingsRecord, key: str) -> bool:
    """Return whether a record is enabled, and so is one of the items under a key."""
    return bool(record.get("enabled")) and any(
        item.get("enabled") for item in record.get(key) or ()
    )
