import json
import os

from tests.adapters.support import rows, texts
from tests.support import posix_only


@posix_only
def test_a_socket_fits_in_the_temporary_folder_however_long_the_hosts_is(project):
    uses_a_socket = """
        import multiprocessing, tempfile
        with multiprocessing.get_context("fork").Manager() as manager:
            answer["shared"] = list(manager.list([1]))
        answer["temp"] = tempfile.gettempdir()
        with open({noted!r}, "w") as file:
            json.dump([tempfile.gettempdir(), os.path.realpath(tempfile.gettempdir())], file)
    """
    tool = project.tool(after=uses_a_socket.format(noted=str(project.folder / "noted.json")))
    workdir = project.folder / ("long" * 15)
    platform = project.platform("mac-like", workdir=str(workdir))

    result = project.run("--suite", project.suite(), "--tool", tool, "--platform", platform)

    answer = json.loads(texts(rows(result)[0], "search")[0])
    assert (answer["shared"], answer["temp"]) == ([1], "<work>/tmp")
    given, real = project.read_json("noted.json")
    assert real.startswith(str(workdir.resolve())) and not os.path.lexists(given)
