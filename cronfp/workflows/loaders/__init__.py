"""Reading DAGs from files, once or as they change. What the text means is up to `core.formats`.

Dagu's *home* is where it keeps its DAGs and settings. A file's *signature* changes whenever the
file does. A *source* gives a scheduler its DAGs.

Read `files`, `yaml_files`, `dagu_home`, `dagu` and `crontab`; then `source` and `watch`.

For an audit, `finding` takes each file from `trees` to `readers`. `timers` knows which files make
up one timer.
"""
