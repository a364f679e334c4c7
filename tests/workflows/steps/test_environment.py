"""Which variables a run has, and which of them win."""

import pytest

from cronfp import CronError
from cronfp.workflows.steps.environment import (
    LONGEST_VARIABLE,
    check_variable,
    given_params,
    run_scope,
)
from cronfp.workflows.steps.workflow import Workflow

HOST = {"PATH": "/bin", "LC_TIME": "C", "SECRET": "s", "AWS_REGION": "eu", "AWSX": "x"}


def scope(context=None, overrides=(), **keys):
    return run_scope(Workflow((), **keys), HOST, context or {}, overrides)


@pytest.mark.parametrize(
    ("passthrough", "names"),
    [
        ((), {"PATH", "LC_TIME"}),
        (("SECRET", "AWS"), {"PATH", "LC_TIME", "SECRET"}),
        (("AWS_*",), {"PATH", "LC_TIME", "AWS_REGION"}),
        (None, set(HOST)),
    ],
)
def test_steps_see_only_the_usual_host_variables_and_those_passed_through(passthrough, names):
    assert set(scope(passthrough=passthrough).env) == names


def test_a_dags_env_can_copy_any_host_variable():
    assert scope(env=(("COPY", "$SECRET"),)).env["COPY"] == "s"


def test_params_win_over_the_host_and_env_over_params_and_the_context_over_all():
    found = scope(
        {"context.dag.name": "job"},
        host_env=(("LC_TIME", "added"),),
        params=(("PATH", "param"), ("B", "param")),
        env=(("B", "env of $DAG_NAME"), ("DAG_NAME", "env")),
    ).env
    assert [found[name] for name in ("LC_TIME", "PATH", "B", "DAG_NAME")] == [
        "added",
        "param",
        "env of job",
        "job",
    ]


def test_params_are_also_json_and_bindings():
    found = scope(params=(("", "x"), ("K", "v"), ("UNSET", None)))
    assert found.env["DAG_PARAMS_JSON"] == found.env["DAGU_PARAMS_JSON"] == '{"1":"x","K":"v"}'
    assert found.bindings["params.K"] == "v"
    assert found.bindings["params"] == '{"1":"x","K":"v"}'
    assert "1" not in found.env


def test_positional_params_are_arguments_in_their_places():
    assert scope(params=(("", "x"), ("K", "v"), ("", "z"))).arguments == ("x", "", "z")


def test_named_params_alone_are_no_arguments():
    assert scope(params=(("K", "v"),)).arguments == ()


def test_a_const_can_use_the_consts_above_it_and_no_variable():
    bindings = scope(consts=(("a", "1"), ("b", "${consts.a}$PATH"))).bindings
    assert bindings == {"consts.a": "1", "consts.b": "1$PATH"}


@pytest.mark.parametrize(
    ("defaults", "overrides", "want"),
    [
        ((("A", "1"), ("B", "2"), ("C", "3")), (("B", "x"),), [("A", "1"), ("B", "x"), ("C", "3")]),
        ((("", "1"), ("", "2")), (("", "x"),), [("1", "x"), ("2", "2")]),
        ((("", "1"), ("", "2")), (("", "x"), ("", "y")), [("1", "x"), ("2", "y")]),
        ((("", "1"),), (("NEW", "x"),), [("1", "1"), ("NEW", "x")]),
        ((("A", "1"),), (("A", "x"), ("", "y")), [("A", "x"), ("2", "y")]),
        ((("A", "1"),), (("", "x"),), [("A", "1"), ("1", "x")]),
        ((("A", "1"),), (("", '{"A": 9}'),), [("A", "9")]),
    ],
)
def test_given_params_take_the_place_of_defaults(defaults, overrides, want):
    params = given_params(Workflow((), params=defaults), overrides)
    assert [(param.name, param.value) for param in params] == want


@pytest.mark.parametrize(
    ("name", "remedy"), [("REGOIN", "did you mean 'REGION'"), ("X", "it has REGION, DAY")]
)
def test_a_param_that_the_dag_lacks_is_refused(name, remedy):
    with pytest.raises(CronError, match=f"no param '{name}' .{remedy}"):
        given_params(Workflow((), params=(("REGION", "eu"), ("DAY", "1"))), ((name, "x"),))


def test_a_required_param_must_be_given():
    workflow = Workflow((), params=(("A", None),), required=("A",))
    assert given_params(workflow, (("A", ""),)) == [("A", "", True)]
    with pytest.raises(CronError, match="A has no default"):
        given_params(workflow, ())


def test_a_variable_must_be_under_128_kilobytes():
    assert LONGEST_VARIABLE == 131_072
    check_variable("A", "\udcff" * (LONGEST_VARIABLE - 3))
    with pytest.raises(CronError, match="131,072 bytes"):
        check_variable("A", "é" * (LONGEST_VARIABLE // 2 - 1))


def test_a_variable_holds_no_nul():
    with pytest.raises(CronError, match="NUL"):
        check_variable("A", "a\0")
