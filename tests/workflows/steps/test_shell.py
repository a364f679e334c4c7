"""Which processes a step's text becomes."""

import pytest

from cronfp import CronError
from cronfp.workflows.steps.exec_template import fill_template, read_fallback, split_template
from cronfp.workflows.steps.shell import SCRIPT, Invocation, invocations, shell_of
from cronfp.workflows.steps.variables import Scope
from cronfp.workflows.steps.workflow import Step, Workflow

SCOPE = Scope({}).plus({"A": "bash"})


@pytest.mark.parametrize(
    ("of_step", "of_dag", "host", "want"),
    [
        (("$A", "-u", "-c"), ("zsh",), {}, ("bash", "-u")),
        ((), ("zsh",), {"DAGU_DEFAULT_SHELL": "ksh"}, ("zsh",)),
        ((), (), {"DAGU_DEFAULT_SHELL": "ksh -x", "SHELL": "ash"}, ("ksh", "-x")),
        ((), (), {"SHELL": "ash"}, ("ash",)),
        ((), (), {}, ("sh",)),
    ],
)
def test_the_shell_is_the_steps_or_the_dags_or_dagus_or_the_users(of_step, of_dag, host, want):
    assert shell_of(Step("s", shell=of_step), Workflow((), shell=of_dag), SCOPE, host) == want


@pytest.mark.parametrize(
    ("keys", "shell", "argv", "script"),
    [
        ({"argv": ("echo", "$A")}, "sh", ("echo", "$A"), None),
        ({"commands": ("x $A\n",)}, "/bin/sh", ("/bin/sh", "-e", "-c", "x $A\n"), None),
        ({"commands": ("x",), "shell": ("sh",)}, "sh", ("sh", "-c", "x"), None),
        ({"commands": ("x $A",)}, "/bin/fish", ("/bin/fish", "-c", "x $A"), None),
        ({"commands": ("x $A",)}, "ruby", ("ruby", "-c", "x bash"), None),
        ({"commands": ("x\ny",)}, "sh", ("sh", "-e", SCRIPT), "x\ny"),
        ({"script": " x "}, "sh", ("sh", "-e", SCRIPT), "x\n"),
        (
            {"script": "#!/bin/ruby -w\nx $A"},
            "sh",
            ("/bin/ruby", "-w", SCRIPT),
            "#!/bin/ruby -w\nx $A\n",
        ),
        ({"script": "#!/bin/ruby\nx", "shell": ("sh",)}, "sh", ("sh", SCRIPT), "#!/bin/ruby\nx\n"),
        ({"script": "x", "interpreter": ("$A", "-u")}, "sh", ("bash", "-u", SCRIPT), "x"),
    ],
)
def test_a_step_becomes_a_process(keys, shell, argv, script):
    assert invocations(Step("s", **keys), (shell,), SCOPE) == [Invocation(argv, {}, script)]


@pytest.mark.parametrize(
    ("keys", "shell", "argv"),
    [
        ({"commands": ("x $1",)}, "sh", ("sh", "-e", "-c", "x $1", "sh", "a b")),
        ({"commands": ("x $1",)}, "fish", ("fish", "-c", "x a b")),
        ({"script": "x", "interpreter": ("env", "sh")}, "sh", ("env", "sh", SCRIPT, "a b")),
        ({"script": "x", "interpreter": ("ruby", "sh")}, "sh", ("ruby", "sh", SCRIPT)),
    ],
)
def test_positional_params_are_a_posix_shells_own_arguments(keys, shell, argv):
    [invocation] = invocations(Step("s", **keys), (shell,), Scope({}, arguments=("a b",)))
    assert invocation.argv == argv


@pytest.mark.parametrize("keys", [{"commands": ("x ${params.V}",)}, {"script": "x ${params.V}"}])
def test_a_carried_value_goes_with_its_process(keys):
    [invocation] = invocations(Step("s", **keys), ("sh",), Scope({}, bindings={"params.V": "a;b"}))
    assert invocation.env == {"CRONFP_VALUE_0": "a;b"}


def test_a_script_whose_first_line_names_no_program_is_refused():
    with pytest.raises(CronError, match="names no program"):
        invocations(Step("s", script="#!\nx"), ("sh",), SCOPE)


def test_a_template_is_split_once_and_its_values_are_never_read_again():
    words = split_template("run 'at {time}' {name} ${HOME}")
    assert fill_template(words, time="9 am", name="{time} x") == (
        "run",
        "at 9 am",
        "{time} x",
        "${HOME}",
    )


@pytest.mark.parametrize(
    ("template", "says"),
    [
        ("run {file}", "--exec: unknown placeholder {file}"),
        ("", "--exec: the command is empty"),
        ("'", "cannot split"),
    ],
)
def test_a_bad_template_is_refused(template, says):
    with pytest.raises(CronError, match=says):
        split_template(template)


def test_a_fallback_is_the_default_or_none_or_a_command():
    assert [read_fallback(each) for each in (None, " ", "a {path}")] == [None, (), ("a", "{path}")]
