// The list of cases. Only the rows in view exist, so its length costs nothing.

const ROW_HEIGHT = 46;
const SPARE_ROWS = 8;

const severity = (record) => Object.keys(STATUSES).indexOf(record.status);
const { compare: compareText } = new Intl.Collator("en", { numeric: true });

/** A case without the number comes last in either direction. */
const byNumber = (key) => (a, b, sign) =>
  (a[key] == null) - (b[key] == null) || sign * (a[key] - b[key]) || 0;

const worstFirst = (a, b) => severity(a) - severity(b) || byNumber(measure.key)(a, b, -1);

/** A long id loses its middle, since ids mostly differ at the end. */
function shortened(id) {
  const letters = [...id];
  const end = letters.splice(-6).join("");
  return html("b", { title: id }, html("span", {}, letters.join("")), end);
}

const numberColumn = (name, key, sign) => ({
  name,
  sign,
  order: byNumber(key),
  cell: (record) => [decimal(record[key])],
});

/** `sign` is the direction of a first click: 1 ascends. */
const COLUMNS = [
  {
    name: "Case",
    sign: 1,
    order: (a, b, sign) => sign * compareText(a.id, b.id),
    cell: ({ id, collection }) => [shortened(id), html("small", {}, collection)],
  },
  {
    name: "Verdict",
    sign: -1,
    order: (a, b, sign) => -sign * worstFirst(a, b),
    cell: ({ status }) => [badge(status, STATUSES[status].short)],
  },
  numberColumn(measure.short, measure.key, -1),
  numberColumn("Pred.", "prediction", -1),
  numberColumn("Dice", "dice", 1),
];

class CaseList {
  #root = byId("list");
  #column = COLUMNS[1];
  #sign = this.#column.sign;
  #rows = new Map();
  #chosen;
  #onChoose;
  shown = [];

  constructor(onChoose) {
    this.#onChoose = onChoose;
    const statuses = presentStatuses.map((status) => new Option(STATUSES[status].name, status));
    byId("status-filter").append(...statuses);
    for (const name of collections.keys()) byId("collection-filter").add(new Option(name, name));
    for (const id of ["search", "status-filter", "collection-filter"]) {
      byId(id).oninput = () => this.#arrange();
    }
    byId("columns").append(...COLUMNS.map((column) => this.#heading(column)));
    styled(this.#root, { "--row-height": `${ROW_HEIGHT}px` });
    this.#root.onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(this.#root);
    this.#arrange();
  }

  mark(record) {
    this.#chosen = record;
    const top = this.shown.indexOf(record) * ROW_HEIGHT;
    const room = this.#root.clientHeight - byId("columns").offsetHeight - ROW_HEIGHT;
    if (top >= 0) this.#root.scrollTop = clamp(this.#root.scrollTop, top - room, top);
    this.#draw();
  }

  move(steps) {
    const next = this.shown[Math.max(0, this.shown.indexOf(this.#chosen) + steps)];
    if (next) this.#onChoose(next);
  }

  #heading(column) {
    const button = html("button", {}, column.name);
    button.onclick = () => {
      this.#sign = column === this.#column ? -this.#sign : column.sign;
      this.#column = column;
      this.#arrange();
    };
    return html("div", { role: "columnheader" }, button);
  }

  #arrange() {
    const words = byId("search").value.toLowerCase().trim().split(/\s+/);
    const status = byId("status-filter").value;
    const matches = (record) => {
      const text = `${record.id} ${record.collection} ${record.reason}`.toLowerCase();
      return (!status || record.status === status) && words.every((word) => text.includes(word));
    };
    this.shown = (collections.get(byId("collection-filter").value) ?? cases)
      .filter(matches)
      .sort((a, b) => this.#column.order(a, b, this.#sign) || worstFirst(a, b));

    const direction = this.#sign > 0 ? "ascending" : "descending";
    COLUMNS.forEach((column, i) => {
      byId("columns").children[i].ariaSort = column === this.#column ? direction : null;
    });
    const some = this.shown.length < cases.length ? `${count(this.shown.length)} of ` : "";
    byId("count").textContent = some + plural(cases.length, "case");
    byId("rows").style.height = `${this.shown.length * ROW_HEIGHT}px`;
    this.#root.ariaRowCount = this.shown.length + 1;
    this.#root.scrollTop = 0;
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#root;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const rowOf = (record) => [record, this.#rows.get(record) ?? this.#row(record)];
    this.#rows = new Map(this.shown.slice(first, end).map(rowOf));
    [...this.#rows].forEach(([record, row], i) => {
      row.style.top = `${(first + i) * ROW_HEIGHT}px`;
      row.ariaRowIndex = first + i + 2;
      row.ariaSelected = record === this.#chosen;
    });
    byId("rows").replaceChildren(...this.#rows.values());
  }

  #row(record) {
    const cells = COLUMNS.map(({ cell }) => html("div", { role: "gridcell" }, ...cell(record)));
    const row = html("div", { class: "row", role: "row" }, ...cells);
    row.onclick = () => this.#onChoose(record);
    return row;
  }
}
