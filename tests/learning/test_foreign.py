import numpy as np
import onnx
import pytest
import stable_baselines3

import hil
from hil.runner.gym import ScenarioEnv
from hil_agents.policies.export import export
from hil_agents.policies.loader import load

LAYOUT = "inputs: [features]\nactions: {linear: [0, 0.3], angular: [-90 deg/s, 90 deg/s]}\n"


def constant_model(path, inputs, outputs):
    """Gives `outputs`, whatever its inputs are."""
    weights = [("w", np.zeros((inputs, len(outputs)))), ("b", outputs)]
    ends = [[onnx.helper.make_tensor_value_info(*end)] for end in (("x", 1, [1, inputs]), ("y", 1, [1, len(outputs)]))]
    constants = [onnx.numpy_helper.from_array(np.float32(values), name) for name, values in weights]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Gemm", ["x", "w", "b"], ["y"])], "g", *ends, constants)
    onnx.save(onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", 13)]), path)
    return path


@pytest.mark.parametrize("name", ["corridor-sac", "path_following-td3"])
def test_an_exported_policy_drives_as_the_policy_does(name, tmp_path):
    export(name, path := tmp_path / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    ours, theirs = (hil.run(name.partition("-")[0], agent, episodes=3).episodes for agent in (name, path))
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one.trace["command"][:10], other.trace["command"][:10], atol=1e-4)
        assert one.outcome == other.outcome == "success"
    with pytest.raises(hil.InputError, match="is a goal task"):
        hil.run("point_to_point", path)


def test_hil_export_overwrites_nothing(cli, tmp_path):
    assert cli("export", "corridor-td3").stdout == "corridor-td3.onnx\n"
    assert load(str(tmp_path / "corridor-td3.onnx")).layout.tasks == ("roam",)
    with pytest.raises(hil.InputError, match="overwrites nothing"):
        export("corridor-sac", tmp_path / "corridor-td3.onnx")


def test_an_onnx_model_gets_the_scaling_that_was_declared(tmp_path):
    path = constant_model(tmp_path / "m.onnx", 18, [0, 0.5])
    (tmp_path / "m.layout.yaml").write_text(LAYOUT)
    np.testing.assert_allclose(hil.run("corridor", path, episodes=1).episodes[0].trace["command"][0], [0.15, np.pi / 4])


@pytest.mark.parametrize(
    ("inputs", "outputs", "layout", "message"),
    [
        (18, 2, None, r"hil does not guess. Declare them in .*m.layout.yaml"),
        (18, 2, "inputs: [features]", "m.layout.yaml: actions is missing"),
        (20, 2, LAYOUT, "takes 20 inputs, but its layout gives 18"),
        (18, 3, LAYOUT, "gives 3 outputs, but its layout declares 2"),
        (18, 2, LAYOUT.replace("features", "ranges"), "ranges needs a count"),
    ],
)
def test_a_model_that_is_not_declared_rightly_is_refused(tmp_path, inputs, outputs, layout, message):
    path = constant_model(tmp_path / "m.onnx", inputs, np.zeros(outputs))
    if layout:
        (tmp_path / "m.layout.yaml").write_text(layout)
    with pytest.raises(hil.InputError, match=message):
        hil.run("corridor", path)


@pytest.mark.parametrize("algo", ["td3", "ppo"])
def test_a_stable_baselines_model_trains_on_a_scenario_and_is_then_an_agent(algo, tmp_path):
    options = {"n_steps": 64} if algo == "ppo" else {"learning_starts": 100, "batch_size": 16, "buffer_size": 200}
    model = getattr(stable_baselines3, algo.upper())(
        "MlpPolicy", ScenarioEnv("corridor"), policy_kwargs={"net_arch": [16]}, seed=0, device="cpu", **options
    )
    model.learn(128).save(path := tmp_path / "m.zip")
    (tmp_path / "m.layout.yaml").write_text(LAYOUT)
    with pytest.raises(hil.InputError, match="must name the class"):
        hil.run("corridor", path)
    (tmp_path / "m.layout.yaml").write_text(f"{LAYOUT}algo: {algo}")

    def by_hand(obs):
        speed, turn = model.predict(obs.features.astype(np.float32), deterministic=True)[0]
        return 0.3 * (float(speed) + 1) / 2, np.pi / 2 * float(turn)

    ends = [hil.run("corridor", agent, episodes=1).episodes[0].end for agent in (path, by_hand)]
    assert ends[0] == pytest.approx(ends[1], abs=1e-4)
