// The figures at the top of the page.

function headline() {
  const all = plural(cases.length, "case");
  const number = (status) => html("b", {}, count(withStatus(cases, status).length));
  const errors = withStatus(cases, "error").length;
  if (errors && errors === cases.length) return [number("error"), ` of ${all} failed`];
  if (!calibration) return [html("b", {}, "No verdicts"), ` for ${all}`];
  const failed = errors ? `, ${plural(errors, "error")}` : "";
  return [number("flagged"), ` of ${all} flagged${failed}`];
}

function calibrationNote() {
  if (!calibration) {
    return [
      html("b", {}, "This model is not calibrated. "),
      "No case has a verdict, and a low distance is no proof that a scan can be trusted.",
    ];
  }
  const [low, high] = calibration.interval.map(percent);
  return [
    html("b", {}, `${percent(calibration.rate)} false alarms`),
    ` are expected among in-distribution cases: ${low} to ${high} with 90% confidence, from `,
    `${plural(calibration.scores.length, "calibration case")}.`,
  ];
}

function showSummary() {
  byId("setting").append(
    term("Method", run.method),
    term("Channels", run.channels.join(", ")),
    term("Target", run.target),
  );
  byId("headline").append(...headline());
  for (const status of presentStatuses) {
    const number = withStatus(cases, status).length;
    const name = html("span", {}, STATUSES[status].name);
    const share = html("span", { class: "quiet" }, `${((100 * number) / cases.length).toFixed(1)}%`);
    byId("shares").append(styled(html("i", { class: status }), { "flex-grow": number }));
    byId("tally").append(html("li", { class: status }, name, html("b", {}, count(number)), share));
  }
  byId("calibration").append(...calibrationNote());
  byId("calibration").classList.toggle("missing", !calibration);
}
