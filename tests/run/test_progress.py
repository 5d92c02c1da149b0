"""Progress is told apart by its type, never by its words."""

from orchestrator.cli.progress import say
from orchestrator.run.progress import Activity, Finished
from orchestrator.worker.unpack import Misfit, misfits_in


def test_only_the_controllers_last_event_is_left_unsaid(capsys):
    say("", Finished("ready"))
    say("", Activity("done"))
    say("linux", Finished("done"))
    assert capsys.readouterr().err == "[samerun] done\n[linux] done\n"


def test_the_staging_notes_of_a_released_result_are_recognised():
    notes = [
        "a: b.py: left out, because its path is too long",
        "Docs: merged with a folder whose name differs only by case",
        "too long.py: a symlink, staged as a text file",
        "The tool said: the names differ only by case",
    ]
    assert misfits_in(notes, Misfit.PATH_TOO_LONG, Misfit.FOLDER_MERGED) == {
        "a: b.py": Misfit.PATH_TOO_LONG,
        "Docs": Misfit.FOLDER_MERGED,
    }
