"""Prints CodeGraph's `status` and `files` as one document. The arguments are the command that starts it."""

import json
import subprocess
import sys

answers = {
    name: json.loads(subprocess.check_output([*sys.argv[1:], name, "--json"])) for name in ("status", "files")
}
sys.stdout.write(json.dumps(answers))
