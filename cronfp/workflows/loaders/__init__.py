"""Read DAG files and crontabs from disk, once or repeatedly. `formats` parses their text.

`dagu` loads a folder of DAG files, and `crontab` loads a crontab. `dagu_home` finds Dagu's folders
and settings. `files` and `yaml_files` do the reading for all of them.
"""
