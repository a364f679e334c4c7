"""Reading DAGs from files, once or as they change. What the text means is up to `core.formats`.

Dagu's *home* is where it keeps its DAGs and settings. A file's *signature* changes whenever the file does.

Read `files`, `yaml_files`, `dagu_home`, `dagu` and `watch`. `crontab` stands alone.
"""
