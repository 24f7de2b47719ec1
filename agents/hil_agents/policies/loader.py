"""Tells `--agent` which names and files are policies."""

from pathlib import Path
from typing import TYPE_CHECKING

from hil.errors import InputError, unknown
from hil.settings import locate

if TYPE_CHECKING:
    from hil_agents.policies.layout import Network

SUFFIX = ".safetensors"
# What `hil train` calls its result.
FILE = f"policy{SUFFIX}"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob(f"*{SUFFIX}"))}


def _own(text: str) -> Path | None:
    path = shipped().get(text) or locate(text)
    if path.suffix == SUFFIX:
        return path
    return path / FILE if (path / FILE).is_file() else None


def find(text: str) -> Path:
    """The file of a shipped name, of a training folder, or at a path."""
    if (path := _own(text)) is None:
        raise InputError(f"{unknown('policy', text, shipped())} Your own is a {SUFFIX} file from hil train.")
    return path


def load(text: str) -> "Network | None":
    if path := _own(text):
        from hil_agents.policies.policy import Policy

        return Policy.load(path)
    if (path := locate(text)).suffix in (".onnx", ".zip"):
        from hil_agents.policies.foreign import Onnx, StableBaselines

        if not path.is_file():
            raise InputError(f"{path} does not exist.")
        return Onnx(path) if path.suffix == ".onnx" else StableBaselines(path)
    return None
