import pytest

from tests.support.repositories import found_in

PLAYBOOK = """---
- hosts: all
  tasks:
    - name: Install the job
      {}
"""


def found_in_task(folder, task):
    return found_in(folder, {"site.yml": PLAYBOOK.format(task)})


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("cron: {name: dump, minute: 5, hour: '2,14', job: dump}", "5 2,14 * * *"),
        ("ansible.builtin.cron: {name: dump, special_time: daily, job: dump}", "0 0 * * *"),
        ("cron: name=dump minute=0 dow=1 job='dump {{ database }}'", "0 * * * 1"),
    ],
)
def test_a_cron_task_is_found_on_its_line(tmp_path, task, text):
    [dag], errors = found_in_task(tmp_path, task)
    assert (dag.name, dag.line, dag.schedule.text, errors) == ("dump", 5, text, [])


@pytest.mark.parametrize(
    "options", ["minute: 61", "weekday: fri-sun", "special_time: daily, hour: 3"]
)
def test_what_cron_or_ansible_refuses_is_an_error(tmp_path, options):
    assert found_in_task(tmp_path, f"cron: {{job: a, {options}}}") == ([], ["site.yml:5"])


@pytest.mark.parametrize("options", ["state: absent", "env: yes", "hour: '{{ hour }}'"])
def test_a_task_with_no_known_times_is_not_listed(tmp_path, options):
    assert found_in_task(tmp_path, f"cron: {{name: a, job: a, {options}}}") == ([], [])
