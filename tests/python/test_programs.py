"""vqood-train and vqood-infer, as users run them."""

import json
import shutil
import struct

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import twin
from products import INSTANT, column, edited_model, read_rows, rewrite_cohort, score

COLUMNS = (
    "case,collection,label,prediction,dice,perceptual,reconstruction,"
    "ood_score,p_value,verdict,reason"
)
FIRST_WEIGHT = "detector.enc.0.conv1.weight"


def test_one_row_a_case_in_input_order(run, lesion_model, cohort, tmp_path):
    # On a GPU the last digits depend on the plans, and so on the largest region so far.
    flags = ("--out", tmp_path, "--scores-only", "--device", "cpu")
    run("vqood-infer", lesion_model, cohort, cohort, *flags)
    rows = read_rows(tmp_path / "scores.csv")
    assert ",".join(rows[0]) == COLUMNS
    assert [row["case"] for row in rows] == 2 * twin.case_names(cohort)
    assert rows[: len(rows) // 2] == rows[len(rows) // 2 :]
    assert {row["label"] for row in rows} == {"0", "1"}
    assert {row["collection"] for row in rows} == {"synthetic"}


def test_cases_of_different_sizes_score_as_they_do_alone(run, lesion_model, cohort, tmp_path):
    larger = rewrite_cohort(
        cohort,
        tmp_path / "larger.h5",
        lambda case: {key: np.pad(v[2:], ((0, 0), (9, 9), (0, 2))) for key, v in case.items()},
    )
    alone = [score(run, lesion_model, path, tmp_path / path.stem) for path in (cohort, larger)]
    run("vqood-infer", lesion_model, cohort, larger, "--out", tmp_path)
    assert read_rows(tmp_path / "scores.csv") == alone[0] + alone[1]


def test_a_bad_case_gets_an_error_row_and_the_rest_scores(run, lesion_model, cohort, tmp_path):
    path = shutil.copy(cohort, tmp_path / "bad.h5")
    names = twin.case_names(cohort)
    with h5py.File(path, "r+") as file:
        del file[names[0]]["adc"]
        file[names[1]]["gland"][...] = 0
        file.move(names[2], "=1+1")
    rows = {row["case"]: row for row in score(run, lesion_model, path, tmp_path, status=1)}
    assert [name for name, row in rows.items() if row["verdict"] == "error"] == names[:2]
    assert "adc" in rows[names[0]]["reason"]
    assert "gland" in rows[names[1]]["reason"]
    assert rows[names[1]]["perceptual"] == rows[names[1]]["prediction"] == ""
    assert float(rows["'=1+1"]["perceptual"]) > 0


def test_a_case_in_which_nothing_is_found_is_scored_whole(run, cohort, tmp_path):
    run("vqood-train", cohort, *INSTANT, "--target", "gland", "--out", tmp_path / "model")

    def blind(tensors, _):
        tensors["detector.head.bias"][:] = -1e4

    model = edited_model(tmp_path / "model", tmp_path / "blind", blind)
    rows = score(run, model, cohort, tmp_path)
    assert all("found nothing" in row["reason"] for row in rows)
    assert column(rows, "perceptual").min() > 0
    assert column(rows, "dice").max() == 0

    result = run("vqood-train", cohort, *INSTANT, "--detector", model, "--out", tmp_path / "again")
    assert "finds nothing" in result.stderr


def test_the_log_and_the_progress_show_every_term(run, cohort, tmp_path):
    result = run("vqood-train", cohort, *INSTANT, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "model.log.csv",
        "model.safetensors",
    ]
    rows = read_rows(tmp_path / "model.log.csv")
    assert [(row["stage"], row["split"]) for row in rows] == [
        (stage, split) for stage in ("detector", "vqvae") for split in ("train", "val")
    ]
    terms = ("perceptual", "reconstruction", "compactness", "separateness", "commitment")
    for name in (*terms, "codes_top", "codes_bottom"):
        assert float(rows[-1][name]) > 0
        assert name in result.stderr
    assert "left" in result.stderr
    assert result.stdout == ""


def test_one_seed_gives_one_model(run, cohort, tmp_path):
    def model(name, seed):
        run("vqood-train", cohort, *INSTANT, "--seed", seed, "--out", tmp_path / name)
        return (tmp_path / name).read_bytes()

    assert model("a", 5) == model("b", 5) != model("c", 6)


def test_a_model_names_no_case_or_path(lesion_model, cohort):
    content = lesion_model.read_bytes()
    for private in (*twin.case_names(cohort), cohort.name, str(cohort.parent)):
        assert private.encode() not in content


def test_a_given_detector_is_kept_as_it_is(run, lesion_model, cohort, tmp_path):
    bare = tmp_path / "bare.safetensors"
    original = {k: v for k, v in load_file(lesion_model).items() if k.startswith("detector.")}
    save_file(original | {"detector.enc.0.norm1.num_batches_tracked": np.array(7)}, bare)
    common = (cohort, *INSTANT, "--out", tmp_path / "model")
    assert "--task" in run("vqood-train", *common, "--detector", bare, status=1).stderr
    wrong = run("vqood-train", *common, "--detector", bare, "--task", "segmentation", status=1)
    assert "4 channels" in wrong.stderr
    for flags in ((lesion_model,), (bare, "--task", "lesion")):
        run("vqood-train", *common, "--detector", *flags)
        saved = load_file(tmp_path / "model")
        assert all(np.array_equal(saved[name], tensor) for name, tensor in original.items())


def write_bad_file(kind, good, path):
    content = good.read_bytes()
    if kind == "folder":
        path.mkdir()
    elif kind != "missing":
        path.write_bytes(
            {"empty": b"", "cut": content[: len(content) // 2], "text": b"id,label\n" * 99}[kind]
        )
    return path


BAD_FILES = {
    "missing": "no such file",
    "folder": "folder",
    "empty": "empty",
    "cut": "cut short|truncated",
    "text": "HDF5|safetensors",
}


@pytest.mark.parametrize(("kind", "cause"), BAD_FILES.items())
def test_a_bad_file_is_named_and_overwrites_nothing(
    run, lesion_model, cohort, tmp_path, kind, cause
):
    bad_cohort = write_bad_file(kind, cohort, tmp_path / "cohort")
    bad_model = write_bad_file(kind, lesion_model, tmp_path / "model")
    out = tmp_path / "out"
    out.mkdir()
    earlier = {out / name: name for name in ("scores.csv", "m.safetensors", "m.log.csv")}
    for path, text in earlier.items():
        path.write_text(text)
    for bad, command in (
        (bad_cohort, ("vqood-train", bad_cohort, "--out", out / "m.safetensors")),
        (bad_cohort, ("vqood-infer", lesion_model, bad_cohort, "--out", out)),
        (bad_model, ("vqood-infer", bad_model, cohort, "--out", out)),
    ):
        before, _, message = run(*command, status=1).stderr.partition(f"{bad}:")
        assert any(words in message for words in cause.split("|")), before + message
    assert {path: path.read_text() for path in out.iterdir()} == earlier


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda t, _: t.pop("vqvae.up2.bias"), "vqvae.up2.bias is missing"),
        (lambda t, _: t.update({"vqvae.up2.bias": np.zeros(9, "f")}), "shape"),
        (lambda t, _: t["vqvae.up2.bias"].fill(np.nan), "not finite"),
        (lambda t, _: t.update({"vqvae.up2.bias": np.zeros(4, "e")}), "float32"),
        (lambda t, _: t.update({FIRST_WEIGHT: np.zeros((60000, 4, 3, 3), "f")}), "60000"),
        (lambda _, m: m.update(format_version="2"), "version 2"),
        (lambda _, m: m.update(channels='["t2w"]'), "channels"),
        (lambda _, m: m.update(classes="many"), "cannot be used"),
        (lambda _, m: m.pop("format_version"), "bare weights"),
    ],
)
def test_a_wrong_model_is_refused(run, lesion_model, cohort, tmp_path, edit, cause):
    model = edited_model(lesion_model, tmp_path / "model", edit)
    assert cause in run("vqood-infer", model, cohort, "--out", tmp_path, status=1).stderr


def test_an_overflow_is_no_score(run, lesion_model, cohort, tmp_path):
    def overflowing(tensors, _):
        tensors["vqvae.vq_top.project.weight"] *= 1e30

    model = edited_model(lesion_model, tmp_path / "model", overflowing)
    rows = score(run, model, cohort, tmp_path, status=1)
    assert all(row["verdict"] == "error" and "not finite" in row["reason"] for row in rows)


def test_a_run_that_diverges_writes_no_model(run, lesion_model, cohort, tmp_path):
    def overflowing(tensors, _):
        tensors[FIRST_WEIGHT] *= 1e36

    detector = edited_model(lesion_model, tmp_path / "detector", overflowing)
    flags = ("--detector", detector, "--out", tmp_path / "model")
    assert "finite" in run("vqood-train", cohort, *INSTANT, *flags, status=1).stderr
    assert list(tmp_path.iterdir()) == [detector]


def test_a_lying_header_is_refused(run, cohort, tmp_path):
    entry = {"dtype": "F32", "shape": [2**20, 2**20], "data_offsets": [0, 2**42]}
    header = json.dumps({"detector.head.bias": entry}).encode()
    (tmp_path / "model").write_bytes(struct.pack("<Q", len(header)) + header)
    assert "cut short" in run("vqood-infer", tmp_path / "model", cohort, status=1).stderr


def test_earlier_results_survive(run, lesion_model, cohort, tmp_path):
    good = score(run, lesion_model, cohort, tmp_path)
    unfit = rewrite_cohort(cohort, tmp_path / "unfit.h5", lambda case: {"t2w": case["t2w"]})
    assert score(run, lesion_model, unfit, tmp_path, status=1) == good
    score(run, lesion_model, cohort, tmp_path, "--precision", "fp32")
    assert read_rows(tmp_path / "scores.csv.~1~") == good


def test_an_output_that_cannot_be_written_stops_training_first(run, cohort):
    for out in (cohort, cohort / "model", cohort.parent):
        result = run("vqood-train", cohort, "--out", out, status=1)
        assert str(cohort.parent) in result.stderr
        assert "epoch" not in result.stderr


@pytest.mark.parametrize("program", ["vqood-train", "vqood-infer", "bench_codebook"])
def test_command_line(run, program):
    assert "Example" in run(program, "--help").stdout
    assert run(program, "--version").stdout.startswith(program)
    for flags in (("--device", "tpu"), ("--precision", "fp8"), ("--threads", "-1"), ("--what",)):
        assert run(program, *flags, status=2).stderr
