from dhve_lab._benchmarks.boxes import run


def test_the_boxes_benchmark_runs_with_every_box_awake():
    figures = run(quick=True)
    assert figures["boxes"] == figures["awake"] == 100
    assert min(figures["step_us"], figures["mujoco_step_us"], figures["server"][0]["tick_us"]) > 0
    assert figures["stack"]["sink_max_mm"] < 0.1
