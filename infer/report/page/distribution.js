// A swarm of scores for each collection, below that of the calibration cases.

const SWARM_HEIGHT = 34;

/** Even around `centre` and logarithmic some `spread`s away, so that a long tail squashes nothing. */
function tailScale(values, centre, spread, left, right) {
  const warp = (value) => Math.asinh((value - centre) / (spread || 1));
  const [low, high] = [least(values), greatest(values)];
  const span = warp(high) - warp(low) || 1;
  return { low, high, x: (value) => left + ((warp(value) - warp(low)) / span) * (right - left) };
}

/** The roundest numbers that stand `gap` pixels apart. */
function roundTicks({ low, high, x }, gap) {
  const ticks = [];
  const offer = (value) => {
    const apart = ticks.every((tick) => Math.abs(x(tick) - x(value)) >= gap);
    if (value >= low && value <= high && apart) ticks.push(Number(value.toPrecision(6)));
  };
  const top = Math.ceil(Math.log10(Math.max(high, -low) || 1));
  const powers = Array.from({ length: 12 }, (_, below) => 10 ** (top - below));
  offer(0);
  for (const digit of [1, 2, 5]) {
    for (const power of powers) [digit * power, -digit * power].forEach(offer);
  }
  // Where the range lies far from 0, none of those may fall in it.
  const step = 10 ** Math.floor(Math.log10((high - low) / 2 || 1));
  const isBare = ticks.length < 3;
  for (let i = 0; isBare && i < 20; i++) offer((Math.ceil(low / step) + i) * step);
  return ticks;
}

/** Stacks dots that would overlap outwards from the middle, more tightly where they are many. */
function swarm(dots, diameter) {
  const stacks = [...Map.groupBy(dots, (dot) => Math.round(dot.x / diameter)).values()];
  const tallest = greatest(stacks.map((stack) => stack.length));
  const pitch = Math.min(diameter, (SWARM_HEIGHT - 4 - diameter) / tallest);
  for (const stack of stacks) {
    stack.forEach((dot, i) => (dot.y = SWARM_HEIGHT / 2 + (i - (stack.length - 1) / 2) * pitch));
  }
  return dots;
}

class Distribution {
  #root = byId("distribution");
  #marker = svg("circle", { class: "marker", r: 6 });
  #dots = new Map();
  #chosen;
  #onChoose;

  constructor(onChoose) {
    this.#onChoose = onChoose;
    byId("distribution-title").append(`${measure.name} by collection`);
    byId("distribution-hint").append(calibration ? "Higher is stranger" : "Not a verdict");
    // The heading is as wide as the plot, and drawing does not resize it.
    new ResizeObserver(() => this.#draw()).observe(this.#root.previousElementSibling);
  }

  mark(record) {
    this.#chosen = record;
    this.#marker.remove();
    const dot = this.#dots.get(record);
    dot?.plot.append(fill(this.#marker, { cx: dot.x, cy: dot.y }, []));
  }

  #draw() {
    const axis = svg("svg", { class: "axis", height: 22 });
    const top = svg("svg", { height: 16 });
    const line = (plot) => html("div", { class: "swarm" }, html("span"), plot, html("span"));
    this.#root.replaceChildren(line(top), line(axis));
    const scale = this.#scale(axis.getBoundingClientRect().width);
    if (!scale) return this.#root.replaceChildren(html("p", { class: "quiet" }, "No scores."));

    const ticks = roundTicks(scale, 46);
    for (const tick of ticks) axis.append(svg("text", { x: scale.x(tick), y: 15 }, withMinus(tick)));
    const rows = [...collections].map(([name, records]) => this.#row(name, records, scale, ticks));
    if (calibration) {
      const { scores, threshold } = calibration;
      const records = scores.map((score) => ({ score, status: "reference" }));
      rows.unshift(this.#row("Calibration", records, scale, ticks));
      const label = `threshold ${decimal(threshold)}`;
      top.append(svg("text", { class: "limit", x: scale.x(threshold), y: 11 }, label));
    }
    top.parentNode.after(...rows);
    this.mark(this.#chosen);
  }

  #scale(width) {
    const values = cases.map((record) => record[measure.key]).filter(Number.isFinite);
    const typical = calibration?.scores.length ? calibration.scores : values;
    const all = calibration ? values.concat(typical, calibration.threshold) : values;
    if (!all.length) return null;
    const centre = median(typical);
    const spread = Math.abs(calibration ? calibration.threshold - centre : centre);
    return tailScale(all, centre, spread, 12, width - 12);
  }

  #row(name, records, scale, ticks) {
    const plot = svg("svg", { height: SWARM_HEIGHT });
    const rule = (value, kind) =>
      svg("path", { class: kind, d: `M${Math.round(scale.x(value)) + 0.5} 0v${SWARM_HEIGHT}` });
    plot.append(...ticks.map((tick) => rule(tick, "grid")));
    if (calibration) {
      const x = scale.x(calibration.threshold);
      const width = scale.x(scale.high) + 12 - x;
      plot.append(svg("rect", { class: "beyond", x, width, height: SWARM_HEIGHT }));
      plot.append(rule(calibration.threshold, "threshold"));
    }
    const diameter = records.length > 200 ? 3.5 : records.length > 40 ? 5 : 6.5;
    const scored = records.filter((record) => Number.isFinite(record[measure.key]));
    const place = (record) => ({ record, plot, x: scale.x(record[measure.key]) });
    const dots = swarm(scored.map(place), diameter);
    for (const [status, group] of Map.groupBy(dots, (dot) => dot.record.status)) {
      const d = group.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("");
      plot.append(svg("path", { class: `dots ${status}`, d, "stroke-width": diameter }));
    }

    const areCases = records[0]?.status !== "reference";
    if (areCases) this.#respond(plot, dots);
    const flagged = html("b", {}, count(withStatus(records, "flagged").length));
    const tally =
      areCases && calibration
        ? [flagged, ` of ${count(records.length)} flagged`]
        : [plural(records.length, "case")];
    return html(
      "div",
      { class: areCases ? "swarm" : "swarm reference" },
      html("span", { class: "name", title: name }, name),
      plot,
      html("span", { class: "quiet" }, ...tally),
    );
  }

  #respond(plot, dots) {
    if (!dots.length) return;
    for (const dot of dots) this.#dots.set(dot.record, dot);
    plot.classList.add("clickable");
    plot.onclick = ({ clientX, clientY }) => {
      const { left, top } = plot.getBoundingClientRect();
      const away = (dot) => Math.hypot(left + dot.x - clientX, top + dot.y - clientY);
      this.#onChoose(dots.reduce((best, dot) => (away(dot) < away(best) ? dot : best)).record);
    };
  }
}
