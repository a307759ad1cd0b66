"""vqood-infer's report.html, in a real browser."""

import base64
import csv
import os
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait
from SimpleITK import GetArrayFromImage, ReadImage

from products import edited_model

HOSTILE = '<!--<script><img src=x onerror="document.title=1">&amp;{0}'
HOSTILE_COLLECTION = "</script><img src=x onerror='document.title=1'>"
COLOURS = {"gland": (61, 155, 255), "target": (47, 224, 108), "prediction": (255, 59, 59)}

RECORD_FAULTS = """() => {
  window.faults = [];
  for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
    addEventListener(kind, (e) => faults.push(`${e.message ?? e.reason ?? e.effectiveDirective}`));
  }
}"""
READ_CANVAS = """
  const canvas = document.querySelectorAll("#panes canvas")[arguments[0]];
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return [canvas.height, canvas.width, new Uint8Array(data.buffer).toBase64()];"""


def wait(browser, condition):
    WebDriverWait(browser, 20, 0.01).until(lambda _: condition())


class Page:
    def __init__(self, browser, folder):
        self.browser = browser
        with (folder / "scores.csv").open(newline="", errors="replace") as file:
            self.scores = {row["case"]: row for row in csv.DictReader(file)}
        browser.get((folder / "report.html").as_uri())
        self.settle()

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def listed(self):
        return self.texts("#rows b")

    def settle(self):
        busy = "#viewer[aria-busy=true]:not([hidden])"
        wait(self.browser, lambda: not self.texts(busy))

    def choose(self, case):
        self.find(f"#rows .row:nth-child({self.listed().index(case) + 1})").click()
        self.settle()

    def press(self, keys):
        ActionChains(self.browser).send_keys(keys).perform()
        self.settle()

    def slice(self):
        return int(self.text("#slice-label b")) - 1

    def show_only(self, *layers):
        for box in self.browser.find_elements(By.CSS_SELECTOR, "#layers input"):
            if box.is_selected() != (box.get_attribute("name") in layers):
                box.click()

    def pane(self, index):
        height, width, data = self.browser.execute_script(READ_CANVAS, index)
        pixels = np.frombuffer(base64.b64decode(data), np.uint8).reshape(height, width, 4)
        return pixels[..., :3].astype(int)

    def crop(self, volume):
        """The part of the current slice that the viewer claims to show."""
        case = self.text("#case-id")
        view = self.browser.execute_script(
            "return [...document.querySelectorAll('[data-case]')].map((e) => JSON.parse(e.text))"
            ".find((record) => record.id === arguments[0]).view",
            case,
        )
        rest = volume[self.slice(), view["top"] :, view["left"] :]
        return rest[: view["height"], : view["width"]]

    def check_clean(self):
        assert self.browser.execute_script("return faults") == []
        assert self.browser.execute_script("return performance.getEntriesByType('resource')") == []


def at_centres(pane, shape):
    """The pane's colour at the centre of each of the scan's pixels."""
    axes = [((np.arange(n) + 0.5) * pane.shape[i] / n).astype(int) for i, n in enumerate(shape)]
    return pane[np.ix_(*axes)]


def check_contour(page, layer, mask):
    """The layer's colour lies midway between unlike neighbours, and nowhere else."""
    page.show_only(layer)
    pane = page.pane(0)
    scale = pane.shape[0] / mask.shape[0]
    drawn = np.argwhere(np.abs(pane - COLOURS[layer]).max(axis=2) < 70) + 0.5
    edges = [np.argwhere(np.diff(np.pad(mask, 1), axis=axis)) for axis in (0, 1)]
    between = [edges[0] - (0, 0.5), edges[1] - (0.5, 0)]
    distances = np.linalg.norm(drawn[:, None] / scale - np.concatenate(between), axis=2)
    assert distances.min(axis=0).max() < 0.3
    assert distances.min(axis=1).max() < 0.7


@pytest.fixture(scope="module")
def browser():
    firefox, driver = shutil.which("firefox"), shutil.which("geckodriver")
    assert firefox, "firefox is not on the path: use ./run test"
    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(firefox).parent / "FirefoxApp" / "firefox")
    options.enable_bidi = True
    options.add_argument("-headless")
    # conda's Firefox does not look for GTK in its own environment.
    libraries = f"{sys.prefix}/lib:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    # Given the driver's path, Selenium downloads nothing and sends no statistics.
    service = webdriver.FirefoxService(driver, env={**os.environ, "LD_LIBRARY_PATH": libraries})
    with webdriver.Firefox(options=options, service=service) as session:
        session.set_window_size(1440, 1500)
        session.script.pin(RECORD_FAULTS)
        yield session


@pytest.fixture(scope="module")
def inputs(cohort, tmp_path_factory):
    """Ordinary cases, one that is plainly shifted, one that fails, and awkward names."""
    path = tmp_path_factory.mktemp("report") / "inputs.h5"
    with h5py.File(cohort) as old, h5py.File(path, "w") as new:
        names = ["a", "b", "c", "d", "e", "f", "shifted", "unreadable", HOSTILE, b"caf\xe9"]
        for name, case in zip(names, old.values(), strict=False):
            old.copy(case, new, name)
        for channel in ("t2w", "adc", "dwi"):
            new["shifted"][channel][...] = 1 - new["shifted"][channel][()]
        for name in "abcdef":
            new[name].attrs["collection"] = f"site {name}"
        del new["unreadable/adc"]
        new[HOSTILE].attrs["collection"] = HOSTILE_COLLECTION
    return path


@pytest.fixture(scope="module")
def results(run, lesion_model, inputs):
    run("vqood-infer", lesion_model, inputs, "--out", inputs.parent, status=1, errors="replace")
    return inputs.parent


@pytest.fixture
def page(browser, results):
    opened = Page(browser, results)
    yield opened
    opened.check_clean()


def test_the_summary_and_the_list_agree_with_the_scores(page):
    def badness(case):
        row = page.scores[case]
        rank = ["error", "out-of-distribution", "in-distribution"].index(row["verdict"])
        return rank, -float(row["ood_score"] or 0)

    flagged = [case for case, row in page.scores.items() if row["verdict"] == "out-of-distribution"]
    assert "shifted" in flagged
    assert page.text("#headline") == f"{len(flagged)} of 10 cases flagged, 1 error"
    assert "5% false alarms" in page.text("#calibration")
    assert page.listed() == sorted(page.scores, key=badness)
    assert page.text("#case-id") == page.listed()[1]

    page.choose("shifted")
    assert page.text("#reason") == page.scores["shifted"]["reason"]
    assert page.texts("#evidence .flagged")


def test_an_error_shows_its_cause_and_no_figures(page):
    page.choose("unreadable")
    assert page.text("#case-status") == "Error"
    assert "adc" in page.text("#reason")
    assert not page.find("#viewer").is_displayed()
    assert not page.find("#findings").is_displayed()


def test_the_list_sorts_and_filters(page):
    for sign in (-1, 1):
        page.find("#columns :nth-child(3) button").click()
        *scored, last = page.listed()
        values = [sign * float(page.scores[case]["ood_score"]) for case in scored]
        assert values == sorted(values)
        assert last == "unreadable"

    page.find("#search").send_keys("SHIFTED")
    assert page.listed() == ["shifted"]
    Select(page.find("#status-filter")).select_by_value("error")
    assert page.listed() == []
    page.find("#search").send_keys(Keys.BACKSPACE * 7)
    assert page.listed() == ["unreadable"]


def test_a_click_on_a_score_opens_its_case(page):
    page.choose("a")
    spot = page.find("#distribution .marker").rect
    page.choose("shifted")
    actions = ActionChains(page.browser)
    centre = spot["x"] + spot["width"] / 2, spot["y"] + spot["height"] / 2
    actions.w3c_actions.pointer_action.move_to_location(*map(round, centre)).click()
    actions.perform()
    assert page.text("#case-id") == "a"


def test_names_stay_text(page):
    assert "caf\N{REPLACEMENT CHARACTER}" in page.listed()
    Select(page.find("#collection-filter")).select_by_visible_text(HOSTILE_COLLECTION)
    assert page.listed() == [HOSTILE]
    page.choose(HOSTILE)
    page.browser.refresh()
    assert page.text("#case-id") == HOSTILE
    assert page.text("#case-collection") == HOSTILE_COLLECTION
    assert HOSTILE_COLLECTION in page.texts("#distribution .name")
    assert page.texts("img") == []
    assert page.browser.title == "vqood report"


def test_the_policy_stops_what_is_not_the_pages_own(browser, results):
    Page(browser, results)
    browser.execute_script(
        "document.body.insertAdjacentHTML('beforeend', arguments[0])", HOSTILE_COLLECTION
    )
    wait(browser, lambda: "script-src-attr" in browser.execute_script("return faults"))
    assert browser.execute_script("return fetch('data:,').then(() => false, () => true)")
    assert browser.title == "vqood report"


def test_keys_wheel_and_slider_move_through_slices_and_cases(page):
    page.choose("b")
    start = page.slice()
    page.press(Keys.RIGHT)
    assert page.slice() == start + 1
    origin = ScrollOrigin.from_element(page.find("#panes"))
    ActionChains(page.browser).scroll_from_origin(origin, 0, -100).perform()
    wait(page.browser, lambda: page.slice() == start)
    page.find("#slider").send_keys(Keys.END)
    assert page.slice() == 9
    assert page.text("#omissions") == ""

    page.press("k")
    assert page.text("#case-id") == page.listed()[page.listed().index("b") - 1]


def test_the_panes_show_the_scan_and_its_masks_in_place(page, inputs):
    page.choose("b")
    assert page.texts("figcaption")[::2] == ["T2", "ADC", "DWI"]
    with h5py.File(inputs) as file:
        case = {name: page.crop(volume[()]) for name, volume in file["b"].items()}
    assert case["lesion"].any()

    page.show_only()
    for index, channel in enumerate(("t2w", "adc", "dwi")):
        grey = at_centres(page.pane(2 * index), case[channel].shape) / 255
        assert np.abs(grey - case[channel][..., None]).mean() < 0.03
    check_contour(page, "gland", case["gland"] > 0)
    check_contour(page, "target", case["lesion"] > 0)


def test_uncertainty_is_yellow_and_within_the_gland(page, inputs):
    page.choose("shifted")
    with h5py.File(inputs) as file:
        gland = page.crop(file["shifted/gland"][()]) > 0
    page.show_only("uncertainty")
    red, green, blue = np.moveaxis(at_centres(page.pane(0), gland.shape), 2, 0)
    yellow = np.minimum(red, green) - blue > 25
    assert yellow[gland].any()
    assert not yellow[~gland].any()


def test_the_segmentation_task_shows_its_target_and_prediction(run, browser, cohort, tmp_path):
    model = tmp_path / "model.safetensors"
    flags = ("--target", "gland", "--channels", "t2w", "--detector-epochs", 6, "--epochs", 1)
    run("vqood-train", cohort, "--preset", "small", *flags, "--out", model)
    run("vqood-infer", model, cohort, "--out", tmp_path)
    page = Page(browser, tmp_path)
    case = page.text("#case-id")
    assert page.texts("figcaption") == ["T2", "T2 reconstruction"]
    assert page.texts("#layers label")[:2] == ["True gland", "Prediction"]
    with h5py.File(cohort) as file:
        check_contour(page, "target", page.crop(file[case]["gland"][()]) > 0)
    [heatmap] = tmp_path.glob(f"*/{case}_heatmap.nii.gz")
    check_contour(page, "prediction", page.crop(GetArrayFromImage(ReadImage(heatmap))) > 0.5)
    page.check_clean()


def test_nothing_looks_trusted_without_a_calibration(run, browser, lesion_model, cohort, tmp_path):
    def uncalibrate(tensors, _):
        for name in [name for name in tensors if name.startswith("calibration.")]:
            del tensors[name]

    model = edited_model(lesion_model, tmp_path / "model.safetensors", uncalibrate)
    run("vqood-infer", model, cohort, "--out", tmp_path)
    page = Page(browser, tmp_path)
    assert "not calibrated" in page.text("#calibration")
    assert set(page.texts(".badge")) == {"No verdict"}
    assert page.texts(".passed") == []
    page.check_clean()
