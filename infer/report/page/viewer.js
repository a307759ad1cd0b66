// The slice viewer: a pane for each channel and its reconstruction, the overlays and the slider.

const CHANNEL_NAMES = new Map([["t2w", "T2"], ["adc", "ADC"], ["dwi", "DWI"]]);
const WHEEL_NOTCH = 40;

/** In the order of painting. The target is the wider line, so it shows under an exact prediction. */
const CONTOUR_WIDTHS = { gland: 1.75, target: 3.5, prediction: 1.75 };

const layerColour = (layer) => getComputedStyle(document.body).getPropertyValue(`--${layer}`);

class Viewer {
  #root = byId("viewer");
  #toggles = {};
  #panes = [];
  #kept = [];
  #wheel = 0;
  #record;
  #slice;
  #decoded;

  constructor() {
    if (run.hasGland) this.#addToggle("gland", "Gland");
    this.#addToggle("target", `True ${run.target}`);
    this.#addToggle("prediction", "Prediction");
    const ends = [highUncertainty / 2, highUncertainty * 2].map((end) =>
      html("small", {}, end ? String(Number(end.toPrecision(2))) : ""),
    );
    const ramp = html("span", { class: "ramp" });
    this.#addToggle("uncertainty", "Uncertainty", ends[0], ramp, ends[1]);
    byId("slider").oninput = ({ target }) => this.#goNear(target.valueAsNumber);
    byId("panes").addEventListener("wheel", (event) => this.#turn(event), { passive: false });
    new ResizeObserver(() => this.#paint()).observe(byId("panes"));
  }

  async open(record) {
    this.#record = record;
    this.#kept = [];
    this.#decoded = null;
    this.#root.hidden = !record.view;
    if (!record.view) return;
    this.#root.ariaBusy = true;
    this.#layOutPanes(record.view);
    this.#toggles.target.disabled = !record.view.hasTarget;
    await slicesRead;
    if (record !== this.#record) return;
    this.#kept = [...record.view.profile.marks.keys()].filter((i) => sliceRecord(record, i));
    this.#showProfile(record.view);
    await this.#go(record.view.opening);
  }

  move(steps) {
    const next = this.#kept[this.#kept.indexOf(this.#slice) + steps];
    if (next !== undefined) this.#go(next);
  }

  #addToggle(layer, name, ...legend) {
    const box = html("input", { type: "checkbox", checked: "", name: layer });
    box.onchange = () => this.#paint();
    this.#toggles[layer] = box;
    byId("layers").append(html("label", { class: layer }, box, name, ...legend));
  }

  #layOutPanes({ width, height, pixelAspect, profile }) {
    const reconstructs = profile.marks.some((marks) => marks & MARKS.reconstruction);
    const channels = run.channels.length;
    this.#panes = [];
    const pane = (tile, caption) => {
      const canvas = html("canvas", { role: "img", "aria-label": caption });
      this.#panes.push({ canvas, tile, isScan: tile < channels });
      return html("figure", {}, canvas, html("figcaption", {}, caption));
    };
    const groups = run.channels.map((channel, i) => {
      const name = CHANNEL_NAMES.get(channel) ?? channel;
      const second = reconstructs ? [pane(channels + i, `${name} reconstruction`)] : [];
      return html("div", { class: channels > 1 ? "pair" : "pair only" }, pane(i, name), ...second);
    });
    const aspect = (width * pixelAspect) / height;
    styled(byId("panes"), { "--columns": Math.min(channels, 4), "--aspect": aspect });
    byId("panes").replaceChildren(...groups);
  }

  #showProfile({ profile, step }) {
    const total = profile.marks.length;
    const bars = profile.marks.map((marks, slice) => {
      const classes = ["target", "prediction"].filter((layer) => marks & MARKS[layer]);
      if (!this.#kept.includes(slice)) classes.push("absent");
      const bar = html("i", { class: classes.map((name) => `is-${name}`).join(" ") });
      return styled(bar, { "--level": profile.uncertainty[slice] / 100 });
    });
    byId("profile").replaceChildren(...bars);
    byId("slider").max = total - 1;
    styled(this.#root, { "--slices": total });

    const kept = `only the most telling ${count(this.#kept.length)} of ${plural(total, "slice")}`;
    const savings = [
      ...(this.#kept.length < total ? [kept] : []),
      ...(step > 1 ? [`pictures at 1/${step} of the scan's resolution`] : []),
    ];
    byId("omissions").textContent = savings.length
      ? `To keep the report small, this case has ${savings.join(", and ")}. ` +
        "A run of fewer cases has room for more."
      : "";
  }

  #turn(event) {
    if (event.ctrlKey || this.#kept.length < 2) return;
    event.preventDefault();
    const inPixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL;
    this.#wheel += event.deltaY * (inPixels ? 1 : WHEEL_NOTCH);
    if (Math.abs(this.#wheel) < WHEEL_NOTCH) return;
    this.move(Math.sign(this.#wheel));
    this.#wheel = 0;
  }

  #goNear(slice) {
    const [nearest] = this.#kept.toSorted((a, b) => Math.abs(a - slice) - Math.abs(b - slice));
    if (nearest !== undefined) this.#go(nearest);
  }

  async #go(slice) {
    const record = this.#record;
    const bars = [...byId("profile").children];
    this.#slice = byId("slider").value = slice;
    byId("slice-label").replaceChildren("Slice ", html("b", {}, slice + 1), ` / ${bars.length}`);
    bars.forEach((bar, i) => bar.classList.toggle("is-current", i === slice));
    this.#root.ariaBusy = true;
    const decoded = await decodeSlice(record, slice, layerColour("uncertainty"));
    if (record !== this.#record || slice !== this.#slice) return;
    this.#decoded = decoded;
    this.#paint();
    this.#root.ariaBusy = false;
  }

  #paint() {
    if (this.#decoded) this.#panes.forEach((pane) => this.#paintPane(pane));
  }

  /** A reconstruction gets only the gland, for bearings, so that one view of each channel is clear. */
  #paintPane({ canvas, tile, isScan }) {
    const { view } = this.#record;
    const width = (canvas.width = Math.round(canvas.clientWidth * devicePixelRatio));
    const height = (canvas.height = Math.round(canvas.clientHeight * devicePixelRatio));
    const image = this.#decoded.tiles[tile];
    canvas.parentNode.classList.toggle("blank", !image);
    if (!image) return;

    const shows = (layer) => this.#toggles[layer]?.checked && (isScan || layer === "gland");
    const context = canvas.getContext("2d");
    context.imageSmoothingQuality = "high";
    context.drawImage(image, 0, 0, width, height);
    if (shows("uncertainty")) context.drawImage(this.#decoded.uncertainty, 0, 0, width, height);
    const toCanvas = new DOMMatrix().scale(width / view.width, height / view.height);
    context.lineCap = "round";
    for (const layer of Object.keys(CONTOUR_WIDTHS).filter(shows)) {
      const path = new Path2D();
      path.addPath(this.#decoded[layer], toCanvas);
      context.lineWidth = CONTOUR_WIDTHS[layer] * devicePixelRatio;
      context.strokeStyle = layerColour(layer);
      context.stroke(path);
    }
  }
}
