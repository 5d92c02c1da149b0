"""Real targets for the tests on one Debian machine: a Docker engine, an sshd, and Windows CPython under Wine.

For development only; it is not in the wheel. `python -m lab --help` says how to use it.
"""
