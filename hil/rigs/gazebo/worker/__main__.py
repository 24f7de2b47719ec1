import json
import os
import sys
from pathlib import Path
from typing import Any

from . import PROTOCOL, WORLD_FILE, confinement


def serve(folder: Path) -> None:
    answers = os.fdopen(os.dup(1), "w")
    # Gazebo logs to both streams.
    os.dup2(2, 1)

    def answer(message: dict[str, Any]) -> None:
        print(json.dumps(message), file=answers, flush=True)

    try:
        request = json.loads(sys.stdin.readline())
        if request["protocol"] != PROTOCOL:
            raise RuntimeError(f"its worker speaks protocol {PROTOCOL}, not {request['protocol']}. Rebuild the image")
        isolated = confinement.leave_the_network()
        confinement.move_into(folder)
        for name, text in request["files"].items():
            (folder / name).write_text(text, "utf-8")
        # Gazebo reads its environment, and starts threads, as it is imported.
        from .lockstep import Lockstep

        world = Lockstep(folder / WORLD_FILE, request["steps_per_scan"], request["movers"])
        answer({"isolated": isolated, "restless": world.restless})
        for line in sys.stdin:
            request = json.loads(line)
            answer(world.reset(**request) if "pose" in request else world.drive(**request))
    except Exception as error:
        answer({"error": str(error) or repr(error)})


if __name__ == "__main__":
    confinement.supervise(serve)
