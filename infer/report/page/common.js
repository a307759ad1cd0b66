// The run's data, and what the parts of the page share. The scripts are joined into one.
"use strict";

const readRecords = (kind) =>
  Array.from(document.querySelectorAll(`script[data-${kind}]`), (node) => JSON.parse(node.text));

const [run] = readRecords("run");
const cases = readRecords("case").map((record, index) => ({ ...record, index }));
const { calibration } = run;

/** The worst first. */
const STATUSES = {
  error: { name: "Error", short: "Error" },
  flagged: { name: "Out of distribution", short: "Flagged" },
  unjudged: { name: "No verdict", short: "No verdict" },
  passed: { name: "In distribution", short: "In dist." },
};

/** What the cases are ranked and plotted by. Without a calibration there is no `ood_score`. */
const measure = calibration
  ? { key: "score", name: "OOD score", short: "Score" }
  : { key: "perceptual", name: "Perceptual distance", short: "Percept." };

const byId = (id) => document.getElementById(id);
const withStatus = (records, status) => records.filter((record) => record.status === status);
const presentStatuses = Object.keys(STATUSES).filter((status) => withStatus(cases, status).length);
const collections = Map.groupBy(cases, (record) => record.collection || "No collection");

/** Strings become text nodes, so users' text is never read as markup. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The content security policy forbids `style` attributes. */
function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

const badge = (status, text) => html("span", { class: `badge ${status}` }, text);
const term = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const median = (values) => Float64Array.from(values).sort()[values.length >> 1];

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) =>
  `${Number(share < 0.001 ? (100 * share).toPrecision(1) : (100 * share).toFixed(1))}%`;
const withMinus = (text) => String(text).replace(/^-/, "−");

function decimal(value) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size >= 1e5) return withMinus(value.toExponential(1));
  return withMinus(value.toFixed(size >= 1000 ? 0 : size >= 100 ? 1 : 2));
}
