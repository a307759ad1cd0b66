// Joins the parts of the page.

const viewer = new Viewer();
const distribution = new Distribution(choose);
const list = new CaseList(choose);

const addressOf = (record) => `#${encodeURIComponent(record.id)}`;
const addressedCase = () => cases.find((record) => addressOf(record) === location.hash);

function show(record) {
  if (!record) return;
  showCase(record);
  viewer.open(record);
  list.mark(record);
  distribution.mark(record);
}

function choose(record) {
  show(record);
  history.replaceState(null, "", addressOf(record));
}

/** The arrows for cases work only in the list, and elsewhere scroll the page. */
function keyAction({ key, target }) {
  const inList = byId("list").contains(target);
  const onSlider = target === byId("slider");
  if (key === "j" || (key === "ArrowDown" && inList)) return () => list.move(1);
  if (key === "k" || (key === "ArrowUp" && inList)) return () => list.move(-1);
  if (key === "ArrowRight" || (key === "ArrowUp" && onSlider)) return () => viewer.move(1);
  if (key === "ArrowLeft" || (key === "ArrowDown" && onSlider)) return () => viewer.move(-1);
  return null;
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("[type=search], select");
  const action = keyAction(event);
  if (!action || isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", () => show(addressedCase()));

showSummary();
byId("case").hidden = !cases.length;
show(addressedCase() ?? list.shown.find((record) => record.view) ?? list.shown[0]);
