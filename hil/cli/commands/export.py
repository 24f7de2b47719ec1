from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    policy: Annotated[str, Argument(metavar="POLICY", help="A shipped name, a policy file or a training folder.")],
    out: Annotated[Path | None, Option("--out", metavar="FILE", help="By default the policy's name, here.")] = None,
) -> None:
    """Write a policy as an ONNX model, with its layout."""
    from hil.runner.learning import provided

    out = out or Path(f"{Path(policy).stem or 'policy'}.onnx")
    provided("export")(policy, out)
    print(out)
