"""The commands that measure: `matrix`, `run`, `reference`, `verify`, `try` and `doctor`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import typer

from orchestrator.cli import showing
from orchestrator.cli.showing import FormatOption, FullOption, ResultFormatOption

if TYPE_CHECKING:
    from orchestrator.commands.settings import (
        DoctorSettings,
        MatrixSettings,
        ReferenceSettings,
        RunSettings,
        TrySettings,
        VerifySettings,
    )


def matrix(settings: MatrixSettings, format: ResultFormatOption = "text", full: FullOption = False) -> None:
    """Measure several platforms, and tell tie-breaks from real changes.

    \b
    Examples:
      samerun matrix --platform local --platform simulated-ntfs
      samerun matrix --suite ci --reference reference.json
    """
    from orchestrator.commands.matrix import matrix

    with showing.even_if_interrupted(format):
        comparison = showing.with_live_progress(matrix, settings)
    code = showing.show_summary(comparison, format, full=full)
    sys.stderr.write(
        f"Wrote the results, summary.md and summary.html to {comparison.results[-1].files[0].parent}\n"
    )
    raise typer.Exit(code)


def run(settings: RunSettings, format: ResultFormatOption = "text") -> None:
    """Measure one platform and write its result.

    \b
    Examples:
      samerun run --suite ci --tool ripgrep
      samerun run --vary walk-order=ntfs --out ntfs.json
    """
    from orchestrator.commands.measure import measure
    from orchestrator.compare.assessment import assess_results
    from orchestrator.redact import shown_path

    with showing.even_if_interrupted(format):
        result = showing.with_live_progress(measure, settings)
    showing.show_report([result], format)
    sys.stderr.write(f"Wrote {result.files[0]}\n")
    assessment = assess_results([result])
    if not assessment.reasons:
        advice = "compare platforms with `samerun matrix`, or make this result the reference for later runs"
        showing.show_next_step(advice, "samerun", "reference", shown_path(result.files[0]))
    elif result.first_error:
        showing.show_next_step("fix the error that is given at the top, and run the same command again")
    raise typer.Exit(assessment.exit_code)


def reference(settings: ReferenceSettings, format: FormatOption = "text") -> None:
    """Write the reference to publish, with its Markdown table and provenance.

    It refuses, with exit code 3, unless every repository was indexed completely at its pin.

    \b
    Examples:
      samerun reference --suite ci --tool mytool
      samerun reference samerun-results/local.json --out benchmarks/reference.json
    """
    from orchestrator.commands.reference import gate_command, reference
    from orchestrator.render.reference import render_reference

    published = showing.with_live_progress(reference, settings)
    result = published.reference
    sys.stdout.write(render_reference(result, showing.for_stdout(format), published.review))
    kind = "the provisional " if result.provisional else ""
    sys.stderr.write(f"Wrote {kind}{result.files[0]} and {published.table}\n")
    if not result.provisional:
        advice = "commit both files, and check each release against the reference"
        showing.show_next_step(advice, *gate_command(settings, result))


def verify(settings: VerifySettings, format: FormatOption = "text") -> None:
    """Check that the tool agrees with itself, and list the rows that other machines would move.

    \b
    Examples:
      samerun verify --suite ci --tool ripgrep
      samerun verify --fail-on real-change
    """
    from orchestrator.commands.explain import verify
    from orchestrator.render.verify import render_verification

    verification = verify(settings)
    sys.stdout.write(render_verification(verification, showing.for_stdout(format)))
    raise typer.Exit(verification.assessment.exit_code)


def try_query(settings: TrySettings, format: FormatOption = "text") -> None:
    """Try a tool definition on one query: its raw output, and the hits read from it.

    \b
    Example:
      samerun try "parse a link" --tool tools/mytool.toml
    """
    from orchestrator.commands.measure import try_query
    from orchestrator.compare.assessment import assess_results
    from orchestrator.render.tried_query import render_tried_query

    result = try_query(settings)
    sys.stdout.write(render_tried_query(result, showing.for_stdout(format)))
    raise typer.Exit(assess_results([result]).exit_code)


def doctor(settings: DoctorSettings, format: FormatOption = "text") -> None:
    """Check this machine, the suite, the tool and every platform, and say what to fix.

    \b
    It installs the tool on each platform, but fetches and measures no repository.
    Exits with 2 if a file does not load, and with 3 if a machine is not ready.
    Example:
      samerun doctor --platform mac-mini --tool mytool
    """
    from orchestrator.commands.doctor import doctor
    from orchestrator.render.listings import render_doctor
    from orchestrator.run.doctor import exit_code

    checks = showing.with_live_progress(doctor, settings)
    sys.stdout.write(render_doctor(checks, format))
    raise typer.Exit(exit_code(checks))
