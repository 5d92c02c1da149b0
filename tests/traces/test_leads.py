"""Leads and their imitations, from made-up traces."""

import os

import pytest

from orchestrator.conditions.leads import MOST_LEADS, find_leads, shortlist
from orchestrator.conditions.partings import partings
from orchestrator.explain.imitating_leads import imitations
from orchestrator.limits import TRACE_ENTRIES
from orchestrator.results.trace import CodeRun, Trace, Use
from orchestrator.tools.model import Tool
from orchestrator.worker.strace import facts_in
from orchestrator.worker.trace_facts import shell_programs


def trace(*uses, branches=None, not_run=None, watchers=("python 3.11",), sha256="a"):
    code = (
        [CodeRun("tool", "search", sha256, branches or "", not_run)]
        if branches or not_run is not None
        else []
    )
    return Trace(list(watchers), list(uses), code)


def named(leads):
    return [(lead.kind, *lead.names) for lead in leads]


RG, NO_RG = Use("program", "rg", "found", sha256="1", version="14.0"), Use("program", "rg", "missing")
UP, DOWN = Use("service", "localhost:1", "connected"), Use("service", "localhost:2", "refused")


@pytest.mark.parametrize(
    ("ours", "theirs", "is_lead"),
    [
        (RG, NO_RG, True),
        (RG, Use("program", "rg", "found", sha256="2", version="13.0"), True),
        (RG, RG, False),
        (NO_RG, None, False),
        (RG, None, True),
        (UP, DOWN, True),
        (UP, Use("service", "localhost:2", "connected"), False),
        (UP, None, False),
        (
            Use("file", "/opt/a/x.json", "found", sha256="1"),
            Use("file", "/opt/b/x.json", "found", sha256="1"),
            False,
        ),
        (Use("file", "/opt/a/x.json", "found", sha256="1"), Use("file", "/opt/b/x.json", "missing"), True),
        (Use("file", "/x", "found", sha256="1"), Use("file", "/x", "found"), False),
        (Use("file", "/x", "unreadable"), Use("file", "/x", "missing"), False),
        (Use("variable", "FAST", "set"), Use("variable", "FAST", "unset"), True),
    ],
)
def test_what_is_a_lead_either_way_round(ours, theirs, is_lead):
    sides = trace(ours), trace(*filter(None, [theirs]))
    assert len(find_leads(*sides)) == len(find_leads(*sides[::-1])) == is_lead


def test_two_systems_have_other_builds_of_everything():
    sides = [trace(Use("library", "libicu", "found", sha256=digest)) for digest in "12"]
    assert find_leads(*sides) and not find_leads(*sides, is_one_target=False)


def test_what_only_strace_could_see_is_no_lead_against_a_side_without_it():
    seen = trace(Use("file", "/etc/x", "found", sha256="1"), watchers=["python 3.11", "strace"])
    assert find_leads(seen, trace()) == []


def test_a_branch_comes_after_its_causes_and_is_always_shown():
    def side(outcome, way, *more):
        variable = Use(
            "variable", "LANG", "set" if outcome == "found" else "unset", ["search"], is_background=True
        )
        return trace(
            variable, *(Use("file", f"/f{n}", outcome) for n in range(9)), *more, branches=f"8>{way}"
        )

    leads = find_leads(side("found", 9, RG, UP), side("missing", 11, DOWN))
    assert [lead.kind for lead in leads] == ["service", *["file"] * 9, "code-path", "program", "variable"]
    assert len(shortlist(leads)) == MOST_LEADS and shortlist(leads)[-1].kind == "code-path"


def test_what_differs_between_repeats_is_no_lead():
    def side(digest, way, program):
        return trace(Use("file", "/stamp", "found", sha256=digest), program, branches=f"8>{way}")

    repeats = [side("3", 9, RG), side("4", 11, RG)]
    assert named(find_leads(side("1", 9, RG), side("2", 11, NO_RG), repeats=repeats)) == [("program", "rg")]


def test_an_unusable_or_oversized_trace_gives_no_lead():
    oversized = trace(NO_RG, *(Use("file", str(n), "missing") for n in range(TRACE_ENTRIES)))
    assert oversized.why_unusable == "It has more than 10,000 entries."
    assert find_leads(trace(RG), oversized) == find_leads(trace(RG), Trace([], [NO_RG], unusable="So.")) == []


@pytest.mark.parametrize(
    ("ours", "theirs", "lines"),
    [
        ("8>9 9>0", "8>11 11>12", [8]),
        ("8.1>y", "8.1>n", [8]),
        ("8>9 8>11", "8>11 8>9", []),
        ("8>9 8>?", "8>9 8>11", []),
        ("8>9 8>?", "8>11 8>?", [8]),
        ("3>4 4>5 4>3 3>5 8>9", "3>4 4>5 3>5 8>11", [8, 4]),
        (f"8>9 x>y >>> {'9' * 5000}>1 ٣>٤", "8>9 ٣>٥", []),
    ],
)
def test_where_python_runs_part(ours, theirs, lines):
    assert [parting.line for parting in partings(trace(branches=ours), trace(branches=theirs))] == lines


def test_lines_of_another_file_or_jumps_of_another_python_are_not_compared():
    assert partings(trace(branches="8>9"), trace(branches="8>11", sha256="b")) == []
    other_python = trace(branches="3.1>n 8>11", watchers=["python 3.12"])
    assert [parting.line for parting in partings(trace(branches="3.1>y 8>9"), other_python)] == [8]


@pytest.mark.parametrize(
    ("ours", "theirs", "lines"),
    [("3.9-5.1", "", [3]), ("3.9-5.1", "1.0~9.0", []), ("3.9~5.1", "", []), ("3.9-5.1", "5.1-7.1", [3, 5])],
)
def test_where_node_runs_part(ours, theirs, lines):
    assert [parting.line for parting in partings(trace(not_run=ours), trace(not_run=theirs))] == lines


SET, UNSET = Use("variable", "FAST", "set"), Use("variable", "FAST", "unset")
TWIN = Use("service", "*.example.org:1", "connected")


@pytest.mark.parametrize(
    ("base", "other", "own", "system", "listed", "changes"),
    [
        (RG, NO_RG, [RG], "linux", [], [(None, "absent")]),
        (NO_RG, RG, [RG], "linux", [], [("absent", None)]),
        (NO_RG, RG, [NO_RG], "linux", [], []),
        (RG, NO_RG, [], "linux", [], []),
        (RG, NO_RG, [RG, Use("program", "fd", "found")], "windows", [], []),
        (UNSET, SET, [UNSET], "linux", ["FAST"], [(None, "set")]),
        (UNSET, SET, [UNSET], "linux", [], []),
        (SET, UNSET, [SET], "linux", [], [(None, "unset")]),
        (UP, DOWN, [UP], "linux", [], [(None, "refused")]),
        (UP, DOWN, [UP, TWIN], "linux", [], []),
    ],
)
def test_only_what_the_own_run_used_is_taken_away(base, other, own, system, listed, changes):
    leads = find_leads(trace(base), trace(other))
    made = imitations(leads, trace(*own), Tool(name="tool", pass_env=listed), system)
    assert [(imitation.base.value, imitation.other.value) for imitation in made] == changes


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        (
            "grep -rc 'a | b' . 2>/dev/null | sort && cd x; KEY=secret /opt/rank --key=1",
            ["grep", "sort", "/opt/rank"],
        ),
        ("command -v rg >/dev/null || which fd", ["rg", "fd"]),
        ('C:\\Windows\\system32\\cmd.exe /c "findstr /s x *.py"', ["C:/Windows/system32/cmd.exe", "findstr"]),
        ("cat <<END\nsecret\nEND", ["cat"]),
        ("git log 'unclosed", ["git"]),
    ],
)
def test_a_command_line_gives_its_programs_alone(command, programs):
    assert list(shell_programs(command)) == programs


@pytest.mark.skipif(os.name != "posix", reason="strace's paths are POSIX paths")
def test_reading_strace():
    def text(plain):
        return '"' + "".join(f"\\x{byte:02x}" for byte in plain.encode()) + '"'

    log = f"""7 openat(AT_FDCWD, {text("/etc/a = b")}, O_RDONLY <unfinished ...>
8 connect(3, {{sin_port=htons(81), sin_addr=inet_addr({text("127.0.0.1")})}}, 16) = -1 EINPROGRESS (x)
7 <... openat resumed>) = 3
8 getsockopt(3, SOL_SOCKET, SO_ERROR, [ECONNREFUSED], [4]) = 0
7 openat(AT_FDCWD, {text("/var/log/x")}, O_WRONLY|O_CREAT) = 4
7 openat(AT_FDCWD, {text("/lib/libx.so.1")}, O_RDONLY) = -1 ENOENT (x)"""
    assert list(facts_in(log)) == [
        ("file", "/etc/a = b"),
        ("service", "127.0.0.1", "81", "refused"),
        ("library", "/lib/libx.so.1"),
    ]
