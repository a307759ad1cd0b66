// The chosen case: its verdict, reason, figures and evidence.

const MOST_BARS = 6;
const NOTABLE_DEVIATIONS = 2;

const DEFAULT_REASONS = {
  error: "This case could not be scored.",
  flagged: "This scan is unlike the calibration cases.",
  unjudged: "The model is not calibrated, so nothing says whether to trust it on this scan.",
  passed: "This scan scores like the calibration cases.",
};

/** Bars of all cases share one scale, which is logarithmic in the tail. */
const barLength = (() => {
  const warp = (deviations) => Math.asinh(Math.max(deviations, 0) / 3);
  const all = cases.flatMap((record) => record.evidence ?? []).map(([, value]) => value);
  const longest = warp(Math.max(greatest(all), 6));
  return (deviations) => warp(deviations) / longest;
})();

function figures(record) {
  const probability = (p) => (p < 0.001 ? "< 0.001" : p.toFixed(3));
  return [
    ["OOD score", record.score, decimal],
    ["p-value", record.p, probability],
    ["Prediction", record.prediction, decimal],
    ["Dice", record.dice, decimal],
    ["Label", record.label, (label) => (label ? "positive" : "negative")],
    ["Perceptual", record.perceptual, decimal],
    ["Reconstruction", record.reconstruction, decimal],
  ]
    .filter(([, value]) => value != null)
    .map(([name, value, format]) => term(name, format(value)));
}

function evidenceBars({ evidence, status }) {
  if (!evidence) return [];
  const bars = evidence
    .toSorted((a, b) => b[1] - a[1])
    .map(([name, deviations]) => {
      const stands = status === "flagged" && deviations >= NOTABLE_DEVIATIONS;
      return html(
        "div",
        { class: stands ? "bar flagged" : "bar" },
        html("span", { title: name }, name),
        styled(html("i"), { "--length": barLength(deviations) }),
        html("b", {}, withMinus(deviations?.toFixed(1) ?? "–")),
      );
    });
  const title = html("h3", {}, "Evidence ", html("span", {}, "standard deviations above normal"));
  const rest = bars.splice(MOST_BARS);
  const more = html("details", {}, html("summary", {}, `${rest.length} more`), ...rest);
  return [title, ...bars, ...(rest.length ? [more] : [])];
}

function showCase(record) {
  const { status } = record;
  byId("case-id").textContent = record.id;
  byId("case-status").replaceChildren(badge(status, STATUSES[status].name));
  byId("case-collection").textContent = record.collection;
  byId("reason").textContent = record.reason || DEFAULT_REASONS[status];
  byId("reason").className = `reason ${status}`;
  byId("findings").hidden = status === "error";
  byId("figures").replaceChildren(...figures(record));
  byId("evidence").replaceChildren(...evidenceBars(record));
}
