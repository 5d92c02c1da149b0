"""`python -m samerun`."""

from orchestrator.cli.main import main

main()
