"""Filters a compile_commands.json down to what clang-tidy can read: all but nvcc's commands.

The kernels are still checked, as the C++ that the tests' emulator builds from them.
"""

import json
import sys

commands = json.load(sys.stdin)
json.dump([entry for entry in commands if " -x cu " not in entry["command"]], sys.stdout)
