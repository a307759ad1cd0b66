"""The CSV reader, through vqood-eval."""

import numpy as np
import pytest

from score_files import HOME, make_scores, write


def plain(frame, **options):
    return frame.to_csv(index=False, **options)


SAVED = {
    "decimal commas": lambda f: plain(f, sep=";", decimal=","),
    "tabs and quotes": lambda f: plain(f, sep="\t", quoting=1),
    "mark and CRLF": lambda f: "\ufeff" + plain(f, lineterminator="\r\n"),
    "CR": lambda f: plain(f, lineterminator="\r").rstrip(),
    "headers": lambda f: plain(f.rename(columns=lambda c: c.title().replace("_", " "))),
    "padding": lambda f: plain(f).replace(",", " , "),
    "empty rows and columns": lambda f: plain(f).replace("\n", ",,\n\n,,,\n"),
    "titles": lambda f: 'sep=;\nScores, by "case"\n;;\n' + plain(f, sep=";"),
    "index": lambda f: f.to_csv(),
    "words": lambda f: plain(f.assign(label=np.where(f.label, "YES", "False"))),
    "floats": lambda f: plain(f.astype({"label": float})),
    "Latin-1 elsewhere": lambda f: plain(f.assign(remark="é")).encode("latin-1"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(run, tmp_path, way):
    scores = make_scores()
    clean, saved = (
        run("vqood-eval", write(tmp_path / "scores.csv", content), *HOME, "--resamples", 0).stdout
        for content in (scores, SAVED[way](scores))
    )
    assert saved == clean


HEADER = "case,label,ood_score\n"
REFUSED = {
    "line 1: columns 2 (ood_score) and 3 (OOD score)": "case,ood_score,OOD score\na,1,2\n",
    "line 2: the row has 4 cells": HEADER + "a,1,0,5\n",
    "line 4: the row has 2 cells": HEADER + '"a\r\nb",1,2\r\nc,1',
    "line 2: a quote is never closed": HEADER + '"a,1,2\nb,1,2\n',
    "line 2: text follows a closing quote": HEADER + '"a"b,1,2\n',
    'line 2: ood_score is "1.5x"': HEADER + "a,1,1.5x\n",
    'line 2: ood_score is "inf"': HEADER + "a,1,inf\n",
    'line 2: label is "2"': HEADER + "a,2,1\n",
    "may group thousands": "case;ood_score\na;1.234\nb;0,5\n",
    "line 2: case is no UTF-8": (HEADER + "é,1,1\n").encode("latin-1"),
    "UTF-16": HEADER.encode("utf-16"),
    "a workbook": b"PK\x03\x04\x14\x00",
    "no column ood_score. The row most like a header is line 2": "Title\ncase,label\na,1\n",
    "more than 16384 cells": HEADER + "," * 20000,
    "no cases": HEADER,
    "--by perceptual": HEADER + "a,1,\n",
    "line 2: dice is 85": "case,dice,ood_score\na,85,1\n",
    'line 2: verdict is "fine"': "case,verdict,ood_score\na,fine,1\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused(run, tmp_path, message):
    said = run("vqood-eval", write(tmp_path / "scores.csv", REFUSED[message]), status=1).stderr
    assert "scores.csv" in said
    assert message in said


def test_a_huge_file_is_refused(run, tmp_path):
    path = write(tmp_path / "scores.csv", HEADER)
    with path.open("r+b") as file:
        file.truncate(257 << 20)
    assert "at most 256 MiB" in run("vqood-eval", path, status=1).stderr
