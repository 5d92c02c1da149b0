"""Running the worker on a Linux, macOS or Windows host over SSH. See docs/ssh.md."""

from orchestrator.transports.ssh.transport import SshTransport

__all__ = ["SshTransport"]
