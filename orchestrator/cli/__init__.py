"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc

# Imports and results hold few cycles. Looking for them, as they load and again at exit, slows every command.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
