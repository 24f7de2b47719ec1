"""`python FOLDER ROLE SETTINGS [DESCRIPTOR]`, where FOLDER is this one."""

import importlib
import json
import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    # Putting hil's folder on the path would bring along packages that were built for another Python.
    package = sys.modules["hil"] = ModuleType("hil")
    package.__path__ = [str(Path(sys.path.pop(0)).resolve().parents[1])]
    start = importlib.import_module("hil.ros.node.roles").start
    start(sys.argv[1], json.loads(sys.argv[2]), *map(int, sys.argv[3:]))
