import json
import subprocess
import sys

import pytest

import compare


def test_the_benchmark_times_both_sides(run, tmp_path):
    cohort = tmp_path / "cohort.h5"
    run("vqood-phantom", cohort, "--cases", 2, "--size", 64, "--slices", 8, "--seed", 1)
    flags = ["--preset=small", "--precision=fp32", "--batch=2", "--rounds=1", "--seconds=0.01"]
    flags += ["--eager", "--json"]
    output = subprocess.check_output([sys.executable, compare.__file__, cohort, *flags])

    works = json.loads(output)["works"]
    assert list(works) == ["vqvae", "detector", "score"]
    for work in works.values():
        ours, twin = (work[side]["slices_per_second"] for side in ("vqood", "pytorch"))
        assert work["ratio"] == pytest.approx(ours / twin)


def test_a_side_that_fails_gives_no_figure():
    program = """print('{"slices_per_second": 1}'); raise SystemExit(1)"""
    with pytest.raises(SystemExit, match="This failed"):
        compare.measure([sys.executable, "-c", program], {})
