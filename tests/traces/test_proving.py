"""`explain` follows the leads of two traces."""

import venv

import pytest

from tests.support import posix_only
from tests.traces.support import (
    Services,
    common,
    compiled_tool,
    first_cause,
    needs_node,
    needs_strace_and_cc,
    node_tool,
    path_with,
    python_tool,
    trace_in,
    uses_in,
)

pytestmark = posix_only

HAS_RANKER = "__import__('shutil').which('ranker')"


def explain(project, arguments, base_env=None, other_env=None, *, here=None, flags=("--trace",)):
    """The experiments run in the base's environment, unless `here` is another."""
    project.run(*arguments, *flags, "--label", "a", out="a.json", env=base_env)
    project.run(*arguments, *flags, "--label", "b", out="b.json", env=other_env)
    return project.json("explain", "a.json", "b.json", *arguments, env=here or base_env, code=1)


def test_hiding_a_program_proves_it_and_the_command_repeats_that(project):
    arguments, env = common(project, python_tool(project, HAS_RANKER)), path_with(project, "ranker")
    data = explain(project, arguments, base_env=env)
    assert first_cause(data) == (
        "program",
        "confirmed",
        "ranker was found on a, and is missing on b, in searching",
    )
    assert [cause["name"] for cause in data["rows"][0]["causes"] if cause["proof"] != "ruled-out"] == [
        "program"
    ]
    project.samerun(*data["rows"][0]["causes"][0]["command"].split()[1:], env=env)
    assert project.json("compare", "b.json", "experiment.json")["rows"][0]["verdict"] == "same"


def test_the_base_may_be_the_side_that_lacks_it(project):
    arguments, env = common(project, python_tool(project, HAS_RANKER)), path_with(project, "ranker")
    assert first_cause(explain(project, arguments, other_env=env, here=env))[:2] == ("program", "confirmed")


def test_a_variable_is_set_and_a_lead_that_does_not_matter_is_not_blamed(project):
    tool = python_tool(project, f"[{HAS_RANKER}] and os.environ.get('FAST')", pass_env=["FAST"])
    data = explain(project, common(project, tool), path_with(project, "ranker"), {"FAST": "yes"})
    proofs = {cause["name"]: cause["proof"] for cause in data["rows"][0]["causes"]}
    assert (proofs["variable"], proofs["program"]) == ("confirmed", "ruled-out")


def test_a_branch_is_named_with_its_text_and_what_follows_from_it_is_not_blamed(project):
    # The other machine is told apart by a value, which no trace holds.
    test = f"({HAS_RANKER} if os.environ['SYSTEM'] == 'linux' else None)"
    env = path_with(project, "ranker")
    tool = project.tool(
        after=f"results = results if {test} else []\nanswer = {{'results': results}}", pass_env=["SYSTEM"]
    )
    data = explain(project, common(project, tool), {**env, "SYSTEM": "linux"}, {**env, "SYSTEM": "windows"})
    name, proof, detail = first_cause(data)
    assert (name, proof) == ("code-path", "consistent")
    assert detail.startswith("the runs part in searching at counter.py:") and test in detail
    assert not [cause for cause in data["rows"][0]["causes"] if cause["proof"] == "confirmed"]


def test_a_lead_that_was_imitated_in_vain_goes_behind_those_that_could_not_be(project):
    test = f"[{HAS_RANKER}] and os.environ.get('MODE') == 'fast'"
    arguments = common(project, python_tool(project, test, pass_env=["MODE"]))
    data = explain(project, arguments, path_with(project, "ranker"), {"MODE": "fast"})
    outcomes = [(cause["name"], cause["tried"]) for cause in data["rows"][0]["causes"]]
    # Setting the variable to 1 moves nothing either, but the other side's value is unknown.
    assert outcomes[:2] == [("variable", "inconclusive"), ("code-path", None)]
    assert ("program", "no-effect") in outcomes


def test_a_guess_that_gives_the_row_by_another_branch_is_not_blamed(project):
    code = """
        import os, subprocess
        has_history = False
        if os.environ["SYSTEM"] != "windows":
            try:
                has_history = subprocess.run(["true"], timeout=60).returncode == 0
            except subprocess.TimeoutExpired:
                pass
    """
    tool = python_tool(project, "has_history", code, pass_env=["SYSTEM"])
    data = explain(project, common(project, tool), {"SYSTEM": "linux"}, {"SYSTEM": "windows"})
    assert first_cause(data)[:2] == ("code-path", "consistent")
    assert any(note.startswith("timeout=all gives the other side's row too, but") for note in data["notes"])


def test_a_missing_trace_is_taken_where_the_platform_can_be_reached_and_otherwise_asked_for(project):
    other_python = project.folder / "other"
    venv.create(other_python, symlinks=True)
    project.write(other_python / "finder.json", "{}")
    arguments = common(
        project, python_tool(project, "os.path.exists(os.path.join(sys.prefix, 'finder.json'))")
    )
    platform = project.platform("laptop", python=str(other_python / "bin" / "python"))
    project.run(*arguments, out="a.json")
    project.run(*arguments, "--platform", platform, out="b.json")
    command = ["explain", "a.json", "b.json", *arguments, "--budget", "10"]
    name, _, detail = first_cause(project.json(*command, code=1))
    assert (name, detail) == (
        "file",
        "<prefix>/finder.json is missing on local, and was found on laptop, in searching",
    )
    (project.folder / "platforms" / "laptop.json").unlink()
    notes = " ".join(project.json(*command, code=1)["notes"])
    assert "on laptop, run this there" in notes and "--trace --out traced.json" in notes


def test_a_strangers_trace_can_set_no_variable_that_the_definition_does_not_list(project):
    marker = project.folder / "was-set"
    arguments = common(
        project, python_tool(project, f"os.environ.get('DEBUG') and open({str(marker)!r}, 'w')")
    )
    project.run(*arguments, "--trace", out="a.json")
    forged = project.read_json("a.json")
    uses_in(forged, "variable")["DEBUG"]["outcome"] = "set"
    trace_in(forged)["code"].append(
        {"file": "../../../etc/passwd", "step": "search", "sha256": "", "branches": "1>2"}
    )
    query = forged["repositories"][0]["queries"][0]
    query["hits"][0]["score"], query["ranking"] = 99, None
    project.write("b.json", forged)
    data = project.json("explain", "a.json", "b.json", *arguments, "--budget", "10")
    assert first_cause(data)[:2] == ("variable", "consistent") and not marker.exists()
    refused = project.samerun("run", *arguments, "--vary", "variable:DEBUG=set", "--out", "c.json", code=None)
    assert "List it under `pass_env`" in refused.stdout + refused.stderr and not marker.exists()


PYTHON_CONNECTS = "__import__('socket').socket().connect_ex(('127.0.0.1', int(os.environ['PORT']))) == 0"
NODE_CONNECTS = (
    "reverse = await fetch(`http://127.0.0.1:${process.env.PORT}/`).then(() => true, () => false);"
)
KINDS = [
    pytest.param(python_tool, "os.path.exists(FILE)", PYTHON_CONNECTS, id="python"),
    pytest.param(
        lambda project, body, **keys: node_tool(project, body, "mjs", **keys),
        "import { existsSync } from 'fs';\nreverse = existsSync(FILE);",
        NODE_CONNECTS,
        marks=needs_node,
        id="node",
    ),
    pytest.param(
        compiled_tool,
        "!access(FILE, R_OK)",
        'reaches(atoi(getenv("PORT")))',
        marks=needs_strace_and_cc,
        id="compiled",
    ),
]


@pytest.mark.parametrize(("make_tool", "finds_file", "connects"), KINDS)
def test_a_file_is_hidden_and_a_service_refused_by_the_names_in_the_trace(
    project, make_tool, finds_file, connects
):
    settings = project.write("etc/finder.json", "{}")
    suite = common(project, "")[:2]
    with Services() as services:
        for kind, value, test in (
            ("file", "absent", finds_file.replace("FILE", f'"{settings}"')),
            ("service", "refused", connects),
        ):
            arguments = [*suite, "--tool", make_tool(project, test, pass_env=["PORT"])]
            result = project.run(*arguments, "--trace", env={"PORT": services.up})
            (name,) = (
                name for name in uses_in(result, kind) if name.endswith(("finder.json", "localhost:$PORT"))
            )
            varied = project.run(*arguments, "--vary", f"{kind}:{name}={value}", env={"PORT": services.up})
            tops = [run["repositories"][0]["queries"][0]["hits"][0]["path"] for run in (result, varied)]
            assert tops[0] != tops[1] == "alpha.py"
