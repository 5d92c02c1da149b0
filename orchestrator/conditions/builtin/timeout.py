from orchestrator.conditions.base import Condition, Observation

# A step that took less than this is assumed not to have hit a timeout.
_QUICK_MS = 500


class Timeout(Condition):
    """The condition that imitates a machine so slow that the tool's subprocesses time out.

    The value `all` affects every subprocess. A word such as `log` affects only commands that contain it.
    """

    name, noun, rank, masks = "timeout", "speed of the tool's commands", 37, ("git",)
    pattern, accepted = "[a-z][a-z-]*", "all, or a word of the slow commands such as log"
    default, sweep, guesses = "none", ("all",), ("all", "log")
    hint = "Fail, or say so in the answer, when a command times out. Do not rank without it in silence."
    advice = (
        "To get the published figures, run on an idle machine: the tool gives up on commands that are slow."
    )

    def is_unknown(self, seen: Observation, opposite: Observation) -> bool:
        """Whether one of the tool's subprocesses may have timed out in the run `seen`, without that being recorded.

        False if the run recorded its times, and every cold index, batch and search took less than `_QUICK_MS`. The run
        that it is compared with, `opposite`, makes no difference.
        """
        repository = seen.repository
        searches = [ms for query in repository.queries for ms in query.search_ms]
        times = [*repository.cold_index_ms, *repository.batch_ms, *searches]
        return super().is_unknown(seen, opposite) and max(times, default=_QUICK_MS) >= _QUICK_MS
