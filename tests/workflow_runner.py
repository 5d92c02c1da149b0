"""As much of GitHub Actions as samerun's workflows use. Each job gets its own checkout, home and caches."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import reduce

import yaml

from lab.windows_controller import controller_variables, windows_path
from tests.support import git

RELEASE_WORKFLOW = ".github/workflows/samerun.yml"


def evaluate(expression, contexts):
    def look_up(found):
        if found[0].startswith("'"):
            return found[0]
        return repr(reduce(lambda value, key: (value or {}).get(key, ""), found[0].split("."), contexts))

    python = re.sub(r"'[^']*'|\b[a-z]+(\.[\w-]+)+", look_up, expression)
    python = re.sub("!(?!=)", " not ", python.replace("&&", " and ").replace("||", " or "))
    functions = {"fromJSON": yaml.safe_load, "always": lambda: True, "cancelled": lambda: False}
    return eval(python.strip(), {**functions, "hashFiles": lambda *_: "hash"})


def filled(text, contexts):
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], contexts)), str(text))


def is_wanted(step, contexts, *, all_well):
    condition = str(step.get("if", "True")).removeprefix("${{").removesuffix("}}")
    return (all_well or "always()" in condition or "cancelled()" in condition) and evaluate(
        condition, contexts
    )


def variables_in(file):
    return dict(line.split("=", 1) for line in file.read_text("utf-8").splitlines())


@dataclass
class Job:
    passed: bool
    log: str
    summary: str
    outputs: dict


class Actions:
    """Runs a workflow of the repository `origin`. With `wine`, the x86_64 Windows job is on Windows CPython.

    Every other runner is this machine. Installing samerun is left out: the jobs use this checkout.
    """

    def __init__(self, origin, folder, *, file=RELEASE_WORKFLOW, inputs=None, wine=None, variables=None):
        self.workflow = yaml.safe_load((origin / file).read_text("utf-8"))
        self.artifacts, self.jobs = folder / "artifacts", {}
        self._origin, self._folder, self._wine, self._variables = origin, folder, wine, variables or {}
        self._contexts = {"inputs": inputs or {}, "github": {"token": "made-up-token"}}

    def run(self, *, platforms=None, after_each=lambda: None):
        """`platforms` are those whose runners ever start."""
        passed = {}
        for name, job in self.workflow["jobs"].items():
            passed[name] = False
            if not is_wanted(job, self._contexts, all_well=passed.get(job.get("needs"), True)):
                continue
            passed[name] = True
            for label, matrix in self._matrix(name, job, platforms):
                folder = self._folder / label
                self.jobs[label] = (
                    self._call(job, folder, platforms)
                    if "uses" in job
                    else self._run_job(job, matrix, folder)
                )
                passed[name] &= self.jobs[label].passed
                after_each()
        return self.jobs

    def _outputs_of_jobs(self):
        return {name: {"outputs": job.outputs} for name, job in self.jobs.items()}

    def _call(self, job, folder, platforms):
        """A job that calls another workflow, which takes only the inputs and secrets that it declares."""
        declared = yaml.safe_load((self._origin / job["uses"]).read_text("utf-8"))[True]["workflow_call"]
        assert set(job.get("with", {})) <= set(declared["inputs"])
        assert set(job.get("secrets", {})) <= set(declared["secrets"])
        defaults = {name: keys.get("default", "") for name, keys in declared["inputs"].items()}
        inputs = defaults | job.get("with", {})
        called = Actions(self._origin, folder, file=job["uses"], inputs=inputs, variables=self._variables)
        jobs = called.run(platforms=platforms).values()
        contexts = {"jobs": called._outputs_of_jobs()}
        outputs = {name: filled(keys["value"], contexts) for name, keys in declared["outputs"].items()}
        log, summary = "".join(job.log for job in jobs), "".join(job.summary for job in jobs)
        return Job(all(job.passed for job in jobs), log, summary, outputs)

    def _matrix(self, name, job, platforms):
        if "strategy" not in job:
            return [(name, {})]
        matrix = job["strategy"]["matrix"]
        shards = yaml.safe_load(filled(matrix["shard"], self._contexts))
        return [
            (f"{platform['name']}-{shard}", {"platform": platform, "shard": shard})
            for platform, shard in itertools.product(matrix["platform"], shards)
            if platforms is None or platform["name"] in platforms
        ]

    def _programs(self, folder, *, on_windows):
        python = shlex.join(["wine", self._wine.python] if on_windows else [sys.executable])
        # Wine's Python needs pipes as its standard streams.
        scripts = {name: f'true | {python} -m {name} "$@" 2> >(cat >&2) | cat' for name in ("samerun", "nox")}
        scripts["python"] = '[ "$*" = "-m pip install $SAMERUN" ]'
        folder.mkdir()
        for name, script in scripts.items():
            (folder / name).write_text(f"#!/usr/bin/env bash\nset -o pipefail\n{script}\n")
            (folder / name).chmod(0o755)
        return f"{folder}{os.pathsep}{os.environ['PATH']}"

    def _run_job(self, job, matrix, folder):
        work, temp, added, summary = (folder / name for name in ("work", "temp", "env", "summary.md"))
        temp.mkdir(parents=True)
        work.mkdir()
        added.touch()
        summary.touch()
        runner = matrix.get("platform", {}).get("runner", "")
        on_windows = self._wine is not None and runner == "windows-2025"
        machine = {
            **os.environ,
            **self._variables,
            **(controller_variables(self._wine) if on_windows else {}),
            "PATH": self._programs(folder / "bin", on_windows=on_windows),
            "SAMERUN_CACHE_DIR": str(folder / "default-cache"),
            "UV_CACHE_DIR": str(folder / "uv"),
            "RUNNER_TEMP": windows_path(temp) if on_windows else str(temp),
            "GITHUB_ENV": str(added),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        contexts = {**self._contexts, "matrix": matrix, "runner": {"temp": str(temp)}}
        contexts |= {"needs": self._outputs_of_jobs(), "steps": {}}
        all_well, log = True, ""
        for number, step in enumerate(job["steps"]):
            tables = (each.get("env", {}) for each in (self.workflow, job, step))
            env = {name: filled(value, contexts) for table in tables for name, value in table.items()}
            env.update(variables_in(added))
            if not is_wanted(step, contexts, all_well=all_well):
                continue
            if "uses" in step:
                given = {key: filled(value, {**contexts, "env": env}) for key, value in step["with"].items()}
                worked = self._act(step["uses"], given, work, has_crlf=runner.startswith("windows"))
            else:
                command = ["bash", "-eo", "pipefail", "-c", step["run"]]
                (output := folder / f"output-{number}").touch()
                env["GITHUB_OUTPUT"] = str(output)
                done = subprocess.run(command, cwd=work, env=machine | env, input=b"", capture_output=True)
                contexts["steps"][step.get("id")] = {"outputs": variables_in(output)}
                log += (done.stdout + done.stderr).decode(errors="replace")
                worked = done.returncode == 0
            all_well &= worked or step.get("continue-on-error", False)
        assert "Traceback" not in log, log
        outputs = {name: filled(value, contexts) for name, value in job.get("outputs", {}).items()}
        return Job(all_well, log, summary.read_text("utf-8"), outputs)

    def _act(self, uses, given, work, *, has_crlf):
        action = uses.removeprefix("actions/").partition("@")[0]
        if action == "checkout":
            depth = [] if given.get("fetch-depth") == "0" else ["--depth=1"]
            git(
                work.parent, "clone", "-q", *depth, f"-ccore.autocrlf={has_crlf}", self._origin.as_uri(), work
            )
        elif action == "upload-artifact":
            (artifact := self.artifacts / given["name"]).mkdir(parents=True)
            for path in (work / line for line in given["path"].splitlines()):
                for file in path.iterdir() if path.is_dir() else path.parent.glob(path.name):
                    if not file.name.startswith("."):
                        shutil.copy(file, artifact)
            return given.get("if-no-files-found") != "error" or any(artifact.iterdir())
        elif action == "download-artifact":
            found = list(self.artifacts.glob(given.get("name") or given["pattern"]))
            for artifact in found:
                shutil.copytree(artifact, work / given["path"], dirs_exist_ok=True)
            return bool(found)
        else:
            assert action in ("setup-python", "cache"), f"{uses} is not imitated"
        return True
