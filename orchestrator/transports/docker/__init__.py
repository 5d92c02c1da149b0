"""Running the worker in a container. See docs/docker.md."""

from orchestrator.transports.docker.transport import DockerTransport

__all__ = ["DockerTransport"]
