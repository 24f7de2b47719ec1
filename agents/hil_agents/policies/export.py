"""A policy's actor as an ONNX model."""

from pathlib import Path

from hil import files
from hil.errors import InputError, require
from hil_agents.policies.foreign import METADATA, Declaration
from hil_agents.policies.loader import find
from hil_agents.policies.policy import Policy


def export(source: str, out: Path) -> None:
    """The model maps `inputs` to `actions`, and carries the layout that says what both mean."""
    policy, onnx = Policy.load(find(source)), require("onnx", "onnx")
    if out.suffix != ".onnx":
        raise InputError(f"{out} must end in .onnx.")
    if out.exists():
        raise InputError(f"{out} exists, and hil overwrites nothing. Choose another --out.")
    helper, layout, last = onnx.helper, policy.layout, len(policy.card.hidden)
    nodes, constants, flowing = [], [], "inputs"
    for index in range(last + 1):
        names = [f"actor.{index}.weight", f"actor.{index}.bias"]
        kept = layout.actions.count if index == last else None
        constants += [onnx.numpy_helper.from_array(policy.tensors[name][:kept], name) for name in names]
        nodes.append(helper.make_node("Gemm", [flowing, *names], [f"sum_{index}"], transB=1))
        flowing = "actions" if index == last else f"hidden_{index}"
        nodes.append(helper.make_node("Tanh" if index == last else "Relu", [f"sum_{index}"], [flowing]))
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width])]
        for name, width in (("inputs", policy.card.shape.inputs), ("actions", layout.actions.count))
    ]
    # An old operator set, so that the runtimes of small computers can read it.
    model = helper.make_model_gen_version(
        helper.make_graph(nodes, "policy", *ends, constants),
        opset_imports=[helper.make_opsetid("", 13)],
        producer_name="hil",
    )
    helper.set_model_props(model, {METADATA: Declaration(**dict(layout)).model_dump_json()})
    files.write(out, model.SerializeToString())
