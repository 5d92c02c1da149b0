"""Running a matrix in which one platform fails, and seeing that the others survive it."""


def matrix_arguments(project, tool, *platforms, suite=None):
    chosen = [part for name in platforms for part in ("--platform", name)]
    return [
        "matrix",
        "--profile",
        "untimed",
        "--out",
        "out",
        "--suite",
        suite or project.suite(),
        "--tool",
        tool,
        *chosen,
    ]


def wait_for_local(process):
    assert any(line.startswith("[local] done") for line in process.stderr)


def failure_beside_local(project, name="box"):
    """The first error of the platform `name`, once it is certain that `local` and the summary survived it."""
    local = project.read_json("out/local.json")
    assert all(query["hits"] for repository in local["repositories"] for query in repository["queries"])
    summary = (project.folder / "out/summary.md").read_text(encoding="utf-8")
    assert "local" in summary and name in summary
    return first_error(project.read_json(f"out/{name}.json"))


def first_error(result):
    repositories = result["repositories"]
    parts = [result, *repositories, *(query for each in repositories for query in each["queries"])]
    return next((part["error"] for part in parts if part["error"]), None)
