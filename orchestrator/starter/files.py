"""Writes the starter files of `samerun init`, never over an existing file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from orchestrator.commands.workflow_copies import UNKNOWN_SOURCE, pull_request_workflow, release_workflow
from orchestrator.config import config_in
from orchestrator.files import write_atomically
from orchestrator.render.engine import render_template
from orchestrator.starter.survey import Survey

_WORKFLOW = ".github/workflows/samerun.yml"
_DIFF_WORKFLOW = ".github/workflows/samerun-diff.yml"

# A JSON string is a valid string in TOML and YAML too.
_quoted = partial(json.dumps, ensure_ascii=False)


def _workflow(survey: Survey, shipped: Path) -> str:
    """The text of the GitHub Actions workflow `shipped`, adapted to the user's project for `samerun init`.

    It fills in the variables SAMERUN, the address that pip installs samerun from, and DEFAULT_SUITE, the suite to run.
    """
    text = shipped.read_text("utf-8")
    noxfile = survey.root / "noxfile.py"
    if noxfile.is_file() and b"add_sessions" not in noxfile.read_bytes():
        text = re.sub(r"nox -s (\w+) --", r"samerun \1", text)
    settings = {"SAMERUN": survey.source or UNKNOWN_SOURCE, "DEFAULT_SUITE": survey.name}
    return re.sub(
        r"(?m)^  (SAMERUN|DEFAULT_SUITE): .*", lambda m: f"  {m[1]}: {_quoted(settings[m[1]])}", text
    )


def write_starter(survey: Survey) -> Iterator[str]:
    """Writes each starter file that does not exist yet. Yields lines on what it did, and on what to do next."""

    def render(name: str) -> str:
        return render_template(f"starter/{name}.j2", survey=survey, quoted=_quoted)

    files = {
        "samerun.toml": render("samerun.toml"),
        f"tools/{survey.name}.toml": render("tool.toml"),
        f"suites/{survey.name}.toml": render("suite.toml"),
        "noxfile.py": render("noxfile.py"),
        _WORKFLOW: _workflow(survey, release_workflow()),
        _DIFF_WORKFLOW: _workflow(survey, pull_request_workflow()),
    }
    if not (survey.root / "samerun.toml").exists() and config_in(survey.root) is not None:
        del files["samerun.toml"]
        yield "kept   pyproject.toml, whose [tool.samerun] a samerun.toml would hide"
    kept = {name for name in files if (survey.root / name).exists() or (survey.root / name).is_symlink()}
    for name, content in files.items():
        if name not in kept:
            write_atomically(survey.root / name, content)
        yield f"kept   {name}, which was there already" if name in kept else f"wrote  {name}"
    yield ""
    if "noxfile.py" in kept and b"samerun" not in (survey.root / "noxfile.py").read_bytes():
        yield "For nox, add to noxfile.py: `from samerun.sessions import add_sessions` and `add_sessions()`."
    if survey.source is None and (
        unset := [name for name in (_WORKFLOW, _DIFF_WORKFLOW) if name not in kept]
    ):
        yield (
            f"Set SAMERUN in {' and '.join(unset)} before you use GitHub Actions; runs on this machine do not need "
            "it. It is where pip gets samerun, such as git+https://github.com/OWNER/samerun@COMMIT for your clone."
        )
    if survey.origin is None:
        yield (
            f"suites/{survey.name}.toml names this repository by its path, because the pinned commit is not on an "
            "origin with a web address. To share the suite, push that commit and replace the path with a URL."
        )
    yield (
        f"The queries in suites/{survey.name}.toml are placeholders. For a benchmark made from commit messages, "
        "run `samerun suite mine .` in this repository."
    )
    yield (
        f"Next: put your tool's command in tools/{survey.name}.toml and your queries in the suite. "
        'Then run `samerun try "a query"` and `samerun matrix`.'
    )
