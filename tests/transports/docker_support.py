"""Running samerun against the lab's engine, and seeing which containers a test has there."""

import contextlib
import secrets

import docker

from tests.support import wait_until

# For a tool's script: only containers have samerun's tmpfs.
IN_CONTAINER = "import os, sys, time\nif os.path.isdir('/tmpfs'):\n    "


def measure(project, platform, *arguments, tool=None, **options):
    tool = tool or project.tool()
    return project.run(
        "--suite", project.suite(), "--tool", tool, "--platform", platform, *arguments, **options
    )


class Dock:
    """Other tests may share the engine, so each has images of its own, whose containers bear its label."""

    def __init__(self, engine, project):
        self.host = engine.host
        self.api = docker.APIClient(engine.host)
        self._engine, self._project = engine, project
        self._token = secrets.token_hex(6)
        self._images = []

    def image(self, arch="amd64", *lines):
        name = f"samerun-test:{self._token}-{len(self._images)}"
        dockerfile = [f"FROM {self._engine.images[arch]}", f"LABEL samerun.test={self._token}", *lines]
        folder = self._project.write(f"images/{len(self._images)}/Dockerfile", "\n".join(dockerfile)).parent
        log = list(self.api.build(path=str(folder), tag=name, rm=True, forcerm=True, decode=True))
        assert not any("error" in message for message in log), log
        self._images.append(name)
        return name

    def platform(self, name="box", **keys):
        """Never the default engine, and never a pull. A key that is None is left out."""
        keys = {"kind": "docker", "engine": self.host, "pull": False, **keys}
        if "dockerfile" not in keys and "image" not in keys:
            keys["image"] = self.image(keys.get("arch", "amd64"))
        return self._project.platform(name, **{k: value for k, value in keys.items() if value is not None})

    def containers(self):
        return self.api.containers(all=True, filters={"label": f"samerun.test={self._token}"})

    def container_running(self, text):
        """Waits for a container in which some command line holds `text`."""

        def find():
            for container in self.containers():
                with contextlib.suppress(docker.errors.APIError):
                    if any(text in row[-1] for row in self.api.top(container)["Processes"] or []):
                        return container["Id"]
            return None

        return wait_until(find, 180)

    def close(self):
        for container in self.containers():
            self.api.remove_container(container, force=True)
        for name in self._images:
            self.api.remove_image(name, force=True)
        self.api.close()


@contextlib.contextmanager
def docked(engine, project):
    with contextlib.closing(Dock(engine, project)) as dock:
        yield dock
        assert dock.containers() == [], "a container was left behind"
