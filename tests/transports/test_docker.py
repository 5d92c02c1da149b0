"""Containers on a real engine: images, architectures, isolation and packages."""

import json

import pytest

from orchestrator.catalog import builtin_folder
from tests.transports.docker_support import measure
from tests.transports.matrix_support import first_error

pytestmark = pytest.mark.lab


def seen_by_tool(project, platform, expression, keys=None, **options):
    """The value of a Python expression, as the tool finds it in the container."""
    tool = project.tool(after=f"import shutil, socket\nanswer['seen'] = {expression}", **(keys or {}))
    result = measure(project, platform, tool=tool, **options)
    return json.loads(result["repositories"][0]["queries"][0]["payloads"][0]["text"])["seen"], result


@pytest.mark.parametrize(
    ("arch", "found", "emulation"), [("amd64", "x86_64", None), ("arm64", "arm64", "arm64 on x86_64")]
)
def test_each_architecture_is_measured_and_only_emulation_is_labelled(dock, project, arch, found, emulation):
    result = measure(project, dock.platform(arch=arch, os="linux"))

    assert (result["environment"]["arch"], result["environment"]["emulation"]) == (found, emulation)
    assert result["platform"]["emulated"] is bool(emulation)
    assert result["platform"]["details"]["image_id"].startswith("sha256:")
    assert result["repositories"][0]["queries"][1]["top_hit"] == "pkg/only.py:1"
    assert ("(emulated)" in project.samerun("report", "result.json").stdout) is bool(emulation)


def test_an_image_of_another_architecture_is_refused(dock, project):
    result = measure(project, dock.platform(image=dock.image("amd64"), arch="arm64"), code=3)

    assert "asks for arm64, but the image is x86_64" in result["error"]


def test_the_real_architecture_counts_and_not_the_image_label(dock, project, lab):
    source = dock.api.create_container(lab.docker.images["arm64"])
    try:
        # An import labels its image with the engine's own architecture.
        dock.api.import_image_from_stream(dock.api.export(source), repository="samerun-test", tag="imported")
    finally:
        dock.api.remove_container(source)
    try:
        assert dock.api.inspect_image("samerun-test:imported")["Architecture"] == "amd64"
        result = measure(project, dock.platform(image="samerun-test:imported", arch="amd64"), code=3)
    finally:
        dock.api.remove_image("samerun-test:imported")

    assert "asks for x86_64, but the image is arm64" in result["error"]


def test_programs_that_the_engine_cannot_run_ask_for_an_emulator(dock, project):
    # Byte 18 of an ELF file names its machine; no emulator is registered for this one.
    alter = "b = bytearray(open('/usr/bin/python3', 'rb').read()); b[18] = 75; open('/alien', 'wb').write(b)"
    image = dock.image("amd64", f'RUN python3 -c "{alter}" && chmod +x /alien')

    result = measure(project, dock.platform(image=image, python="/alien"), code=3)

    assert "Install an emulator" in result["error"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"image": "registry.invalid/team/absent"}, "`team/absent` is not on the engine, and `pull` is off"),
        ({"image": "Not A Name"}, "Correct `image`"),
        ({"python": "python2"}, "Python did not start in the container"),
        ({"os": "windows"}, "the engine runs linux containers"),
        ({"network": "absent"}, "network absent not found"),
        ({"cpus": 4096}, "Range of CPUs"),
        ({"dockerfile": "Absent.Dockerfile"}, "Correct `dockerfile`"),
    ],
)
def test_what_the_engine_cannot_provide_is_that_platforms_error(dock, project, keys, message):
    assert message in measure(project, dock.platform(**keys), code=3)["error"]


def test_an_image_with_an_entrypoint_another_user_and_only_python_works(dock, project):
    image = dock.image(
        "amd64",
        "RUN mv /usr/bin/python3 /usr/bin/python",
        "USER 1234",
        'ENTRYPOINT ["false"]',
        "VOLUME /data",
    )
    volumes = dock.api.volumes()["Volumes"]

    assert seen_by_tool(project, dock.platform(image=image), "os.getuid()")[0] == 1234
    assert dock.api.volumes()["Volumes"] == volumes


@pytest.mark.parametrize("arch", ["amd64", "arm64"])
def test_the_shipped_dockerfile_builds_on_another_base(dock, project, arch):
    dockerfile = str(builtin_folder("platforms") / "glibc.Dockerfile")
    platform = dock.platform(dockerfile=dockerfile, build_args={"BASE": dock.image(arch)}, arch=arch)

    result = measure(project, platform)

    assert result["environment"]["git"] is True
    assert result["platform"]["details"]["dockerfile"] == "glibc.Dockerfile"


def test_a_dockerfile_is_built_from_its_context_and_again_when_that_changes(dock, project):
    project.write("platforms/Dockerfile", f"FROM {dock.image()}\nCOPY note.txt /note.txt\n")
    platform = dock.platform(dockerfile="Dockerfile", build_context="../context")
    for note in ("first", "second"):
        project.write("context/note.txt", note)

        assert seen_by_tool(project, platform, "open('/note.txt').read()")[0] == note


def test_a_failed_build_shows_what_its_step_said(dock, project):
    project.write("platforms/Dockerfile", f"FROM {dock.image()}\nRUN echo no $((6 * 7)) here >&2 && exit 9\n")

    error = measure(project, dock.platform(dockerfile="Dockerfile"), code=3)["error"]

    assert "Dockerfile did not build" in error and "no 42 here" in error


@pytest.mark.parametrize(("network", "interfaces"), [(None, ["lo"]), ("bridge", ["eth0", "lo"])])
def test_there_is_no_network_unless_the_platform_asks(dock, project, network, interfaces):
    expression = "sorted(name for _, name in socket.if_nameindex())"

    assert seen_by_tool(project, dock.platform(network=network), expression)[0] == interfaces


def test_limits_reach_the_kernel_and_the_result(dock, project):
    files = ["memory.max", "memory/memory.limit_in_bytes", "cpu.max", "cpu/cpu.cfs_quota_us"]
    paths = [f"/sys/fs/cgroup/{name}" for name in files]
    expression = f"[int(open(path).read().split()[0]) for path in {paths} if os.path.exists(path)]"

    limits, result = seen_by_tool(project, dock.platform(cpus=0.5, memory="256m"), expression)

    assert limits == [256 << 20, 50_000]
    assert result["platform"]["details"].items() >= {"cpus": "0.5", "memory": "256m"}.items()


def test_passed_variables_arrive_but_stay_out_of_the_result(dock, project):
    variables = {"SEARCH_TOKEN": "not-for-publishing", "UNRELATED": "1"}
    expression = "[os.environ.get(name) for name in ('SEARCH_TOKEN', 'UNRELATED')]"

    seen, _ = seen_by_tool(
        project, dock.platform(), expression, {"pass_env": ["SEARCH_TOKEN"]}, env=variables
    )

    assert seen == ["<secret>", None]


def test_walk_order_is_set_on_a_tmpfs_larger_than_dev_shm(dock, project):
    tool = project.tool(after="import shutil; assert shutil.disk_usage(root).total > 64 << 20")

    result = measure(project, dock.platform(), "--vary", "walk-order=ntfs", tool=tool)

    (repository,) = result["repositories"]
    assert repository["walk"]["method"] == "tmpfs"
    paths = [hit["path"] for hit in repository["queries"][0]["hits"]]
    assert paths == ["alpha.py", "Beta.py", "delta.py", "Zeta.py", "_gamma.py"]


@pytest.mark.parametrize(("arch", "machine"), [("amd64", "x86_64"), ("arm64", "aarch64")])
def test_a_compiled_wheel_runs_on_a_target_with_no_network(dock, project, arch, machine):
    expression = (
        "[os.path.basename(__import__('markupsafe._speedups')._speedups.__file__), socket.if_nameindex()]"
    )

    seen, result = seen_by_tool(
        project, dock.platform(arch=arch), expression, {"install": ["markupsafe==3.0.2"]}
    )

    assert seen == [f"_speedups.cpython-311-{machine}-linux-gnu.so", [[1, "lo"]]]
    assert first_error(result) is None
    (package,) = result["tool"]["packages"]
    assert (package["version"], len(package["sha256"])) == ("3.0.2", 64)
