"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc

# Run the garbage collector rarely. Imports and results make few reference cycles, and it slows every command.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
