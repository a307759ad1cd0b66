"""vqood-eval against scikit-learn and SciPy."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from score_files import HOME, make_scores, write

PLOTS = ("rejection.svg", "distributions.svg", "roc.svg", "risk-coverage.svg")


@pytest.fixture
def scores():
    return make_scores()


@pytest.fixture
def save(tmp_path):
    return lambda content, name="scores.csv": write(tmp_path / name, content)


@pytest.fixture
def evaluate(run, tmp_path):
    """Gives evaluation.json, with the tables under "text" and the first method under "first"."""

    def evaluate_files(*arguments):
        text = run("vqood-eval", *arguments, "--out", tmp_path / "out").stdout
        assert "nan" not in text
        for plot in PLOTS:
            assert "nan" not in ElementTree.canonicalize(from_file=tmp_path / "out" / plot)
        result = json.loads((tmp_path / "out/evaluation.json").read_text())
        return {**result, "text": text, "first": result["methods"][0]}

    return evaluate_files


def assert_is(estimate, expected):
    assert estimate["value"] == pytest.approx(expected, abs=1e-9)


def assert_detection(found, frame, column="ood_score"):
    positive = frame.collection != "home"
    assert (found["positives"], found["negatives"]) == (positive.sum(), (~positive).sum())
    assert_is(found["auroc"], roc_auc_score(positive, frame[column]))
    fpr, tpr, _ = roc_curve(positive, frame[column], drop_intermediate=False)
    assert_is(found["fpr_at_95_tpr"], fpr[tpr >= 0.95][0])


def assert_rejection(found, frame):
    first = frame.ood_score.rank(method="min") - 1
    tied = frame.ood_score.rank(method="max") - first
    assert [step["percent"] for step in found] == list(range(0, 100, 10))
    for step in found:
        kept = len(frame) - len(frame) * step["percent"] // 100
        weights = ((kept - first) / tied).clip(0, 1)
        assert_is(step["auc"], roc_auc_score(frame.label, frame.prediction, sample_weight=weights))
        assert step["positives"] == pytest.approx(weights[frame.label == 1].sum())


def risk_area(score, risk):
    shared = risk.groupby(score).transform("mean")
    return shared.loc[score.sort_values().index].expanding().mean().mean()


@pytest.mark.parametrize("decimals", [6, 0], ids=["distinct", "tied"])
def test_figures_agree_with_scikit_learn(evaluate, save, scores, decimals):
    scores["ood_score"] = scores.ood_score.round(decimals)
    scores.loc[::7, "dice"] = np.nan
    scores["label"] = scores.label.mask(scores.index % 11 == 0)
    found = evaluate(save(scores), *HOME)["first"]

    assert_detection(found["detection"]["pooled"], scores)
    for name in ("coil", "blur"):
        pair = scores[scores.collection.isin([name, "home"])]
        assert_detection(found["detection"]["collections"][name], pair)
    labelled, masked = scores.dropna(subset="label"), scores.dropna(subset="dice")
    assert_rejection(found["rejection"], labelled)
    wrong = (labelled.prediction >= 0.5) != labelled.label
    assert_is(found["classification_risk"]["area"], risk_area(labelled.ood_score, wrong))
    assert_is(found["dice_risk"]["area"], risk_area(masked.ood_score, 1 - masked.dice))
    assert_is(found["rank_correlation"], stats.spearmanr(masked.ood_score, 1 - masked.dice)[0])
    for entry, (name, rows) in zip(found["collections"], scores.groupby("collection"), strict=True):
        assert (entry["name"], entry["cases"]) == (name, len(rows))
        assert_is(entry["dice"], rows.dice.mean())
        quartiles = np.quantile(rows.ood_score, [0, 0.25, 0.5, 0.75, 1])
        assert entry["score_quartiles"] == pytest.approx(quartiles)
        flagged = stats.binomtest(sum(rows.verdict == "out-of-distribution"), len(rows))
        assert_is(entry["flagged"], flagged.statistic)
        assert entry["flagged"]["interval"] == pytest.approx(flagged.proportion_ci(method="wilson"))


def auc(negatives, positives, axis=-1):
    pairs = negatives.shape[axis] * positives.shape[axis]
    return stats.mannwhitneyu(positives, negatives, axis=axis).statistic / pairs


def test_intervals_agree_with_scipy(evaluate, save, scores):
    found = evaluate(save(scores), *HOME, "--resamples", 4000)["first"]
    rng = np.random.default_rng(0)
    groups = [scores.ood_score[scores.collection == name].to_numpy() for name in ("home", "blur")]
    expected = stats.bootstrap(groups, auc, n_resamples=4000, method="percentile", rng=rng)
    interval = found["detection"]["collections"]["blur"]["auroc"]["interval"]
    assert interval == pytest.approx(expected.confidence_interval, abs=0.01)

    label, prediction = scores.label.to_numpy(), scores.prediction.to_numpy()
    halves = (rng.permutation(len(scores))[:102] for _ in range(1000))
    draws = [auc(prediction[i][label[i] == 0], prediction[i][label[i] == 1]) for i in halves]
    random = found["rejection"][5]["random"]
    assert random["value"] == pytest.approx(np.mean(draws), abs=0.005)
    assert random["interval"] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.012)


def test_the_seed_matters_and_the_order_of_rows_does_not(evaluate, save, scores):
    scores["ood_score"] = scores.ood_score.round()
    first = evaluate(save(scores), *HOME)
    assert evaluate(save(scores.sample(frac=1, random_state=0)), *HOME) == first
    assert evaluate(save(scores), *HOME, "--seed", 1)["first"] != first["first"]


def test_files_are_pooled_and_a_repeated_case_narrows_no_interval(evaluate, save, scores):
    whole = evaluate(save(scores), *HOME)["first"]
    assert evaluate(save(scores[:90]), save(scores[90:], "b.csv"), *HOME)["first"] == whole
    twice = evaluate(save(scores), save(scores, "b.csv"), *HOME)
    assert "203 of 406 rows repeat a case" in twice["text"]
    assert twice["first"]["detection"]["pooled"]["auroc"] == whole["detection"]["pooled"]["auroc"]
    assert twice["first"]["collections"][0]["flagged"] == whole["collections"][0]["flagged"]


def test_errors_are_said_and_never_trusted(evaluate, save, scores):
    failed = (scores.index % 10 == 0) | (scores.collection == "blur")
    scores.loc[failed, ["verdict", "ood_score"]] = "error", np.nan
    result = evaluate(save(scores), *HOME)
    found = result["first"]
    assert f"{failed.sum()} of 203 rows are errors" in result["text"]
    assert_detection(found["detection"]["pooled"], scores[~failed])
    assert_rejection(found["rejection"], scores[~failed])
    assert found["detection"]["collections"]["blur"]["auroc"]["value"] is None
    for entry in found["collections"]:
        verdicts = scores.verdict[scores.collection == entry["name"]]
        assert entry["errors"] == sum(verdicts == "error")
        assert_is(entry["trusted"], np.mean(verdicts == "in-distribution"))


def test_one_class_left_is_undefined(evaluate, save, scores):
    scores.loc[scores.ood_score.rank() <= 21, "label"] = 0
    result = evaluate(save(scores))
    assert result["first"]["rejection"][9]["auc"] == {"value": None, "interval": None}
    assert ["90%", "0", "21", "undefined"] in [r.split()[:4] for r in result["text"].splitlines()]


def test_what_cannot_be_measured_is_left_out(evaluate, save):
    result = evaluate(save("case,ood_score\nonly,3\n"))
    for figure in ("detection", "rejection", "dice_risk", "classification_risk"):
        assert result["first"][figure] is None
    assert result["first"]["collections"][0]["trusted"]["value"] is None
    assert "--in-distribution" in result["text"]


def test_columns_side_by_side(evaluate, save, scores):
    result = evaluate("--by", "perceptual,ood_score", *HOME, save(scores))
    for method, column in zip(result["methods"], ("perceptual", "ood_score"), strict=True):
        assert method["name"] == column
        assert_detection(method["detection"]["pooled"], scores, column)


def test_p_values_are_not_taken_for_scores(run, save, scores):
    assert "ood_score" in run("vqood-eval", save(scores), "--by", "p_value", status=1).stderr


def test_methods_side_by_side(run, evaluate, save, scores, tmp_path):
    other = scores.assign(ood_score=scores.perceptual)
    files = (save(scores, "ours/scores.csv"), save(other, "theirs/scores.csv"), "--compare")
    result = evaluate(*files, *HOME, "--extra", "training,5 s,7 s", "--extra", "scoring,1,2")
    assert [method["name"] for method in result["methods"]] == ["ours", "theirs"]
    assert_detection(result["methods"][1]["detection"]["pooled"], other)
    assert result["methods"][1]["extras"] == {"training": "7 s", "scoring": "2"}
    assert any("theirs" in row and "7 s" in row for row in result["text"].splitlines())
    for plot in PLOTS:
        assert "theirs" in (tmp_path / "out" / plot).read_text()

    assert evaluate(*files, "--names", "a,b")["first"]["name"] == "a"
    run("vqood-eval", *files, "--names", "a", status=2)
    run("vqood-eval", *files, "--extra", "training,5", status=2)
    save(other[1:], "theirs/scores.csv")
    assert "ours has case case-0" in run("vqood-eval", *files, status=1).stderr


def test_predictions_are_joined_by_id(evaluate, save, scores):
    theirs = make_scores(220, seed=1)[["case", "prediction", "label"]][10:]
    theirs["prediction"] *= 5
    shuffled = pd.concat([theirs, theirs[:3]]).sample(frac=1, random_state=0)
    result = evaluate(save(scores), "--predictions", save(shuffled, "theirs.csv"))
    joined = scores[["case", "ood_score"]].merge(theirs)
    assert_rejection(result["first"]["rejection"], joined)
    assert "Cases that it lacks: 10. Its cases that the scores lack: 17." in result["text"]
    assert result["first"]["dice_risk"] is None
    assert result["first"]["classification_risk"] is None


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,0.1\na,0.2", "line 3: case a has other values"),
        ("c,0.1", "no id matches"),
        ("b,0.1", "x and y both have a case b"),
    ],
)
def test_doubtful_predictions_are_refused(run, save, rows, message):
    ours = save("case,collection,ood_score\na,x,1\nb,x,2\nb,y,3\n")
    theirs = save(f"Patient ID,Probability\n{rows}\n", "theirs.csv")
    assert message in run("vqood-eval", ours, "--predictions", theirs, status=1).stderr


def test_an_unknown_or_misspelt_collection_is_refused(run, save, scores):
    message = run("vqood-eval", save(scores), "--in-distribution", "hom", status=1).stderr
    assert "blur, coil, home" in message
    scores.loc[0, "collection"] = "Home"
    assert "Home and home differ" in run("vqood-eval", save(scores), *HOME, status=1).stderr


def test_names_stay_text(evaluate, save, tmp_path):
    result = evaluate(save('case,collection,ood_score\na,"\'=<b>&""é\x1b\n,",1\n'))
    assert result["first"]["collections"][0]["name"] == '=<b>&"é\x1b\n,'
    assert "\x1b" not in result["text"]
    assert '=<b>&"é' in "".join(ElementTree.parse(tmp_path / "out" / PLOTS[1]).getroot().itertext())
