"""Chooses the platform on which a matrix runs its walk-order experiment."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from orchestrator.platforms.model import LocalPlatform, Platform
from orchestrator.results.model import Result


def platform_for_experiments(
    platforms: Sequence[Platform], results: Sequence[Result], base: Result
) -> Platform | None:
    """Chooses where a matrix runs its experiments: the Linux platform that is likeliest to reproduce the base.

    None means this machine. Only Linux can set the walk order of a tool in any language. Elsewhere Python tools can
    still be tested.
    """
    usable = [
        (platform, result)
        for platform, result in zip(platforms, results, strict=True)
        if result.environment.os == "linux"
        and result.is_whole
        and (not platform.vary or _is_this_machine(platform))
    ]

    def unfitness(candidate: tuple[Platform, Result]) -> tuple[bool, ...]:
        platform, result = candidate
        return result.platform.emulated, result is not base, not _is_this_machine(platform)

    best, _ = min(usable, key=unfitness, default=(None, None))
    return None if best is None or _is_this_machine(best) else best


def _is_this_machine(platform: Platform) -> bool:
    return replace(platform, vary={}, description="", optional=False) == LocalPlatform(name=platform.name)
