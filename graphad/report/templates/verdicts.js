// Marks by row, kept over a reload. A card and a group of cards are marked in the same way.
const UNITS = "article, .group";
const units = [...document.querySelectorAll(UNITS)];
const marks = new Map(storedMarks());

function storedMarks() {
  try {
    return JSON.parse(localStorage.getItem(state.key)) ?? [];
  } catch {
    return [];
  }
}

function storeMarks() {
  try {
    localStorage.setItem(state.key, JSON.stringify([...marks]));
  } catch {
    warn("This browser keeps no marks over a reload, so download them before you leave.");
  }
}

function cardsOf(unit) {
  const isGroup = unit.matches(".group");
  return cards.filter((c) => (isGroup ? c.leader === Number(unit.dataset.leader) : c.element === unit));
}

function verdictOf(unit) {
  const found = new Set(cardsOf(unit).map((card) => marks.get(card.record.row)));
  return found.size === 1 ? [...found][0] : undefined;
}

function verdictRows() {
  const marked = cards.filter((card) => marks.has(card.record.row));
  const earlier = state.earlier.filter(([row]) => !marks.has(row));
  return [...earlier, ...marked.map(({ record }) => [record.row, record.id, marks.get(record.row)])];
}

function showMarks() {
  for (const unit of units) {
    const verdict = verdictOf(unit);
    unit.dataset.marked = verdict ?? "";
    unit.querySelector(".select").checked = cardsOf(unit).every((card) => card.selection.checked);
    for (const button of unit.querySelectorAll("[data-verdict]")) {
      button.setAttribute("aria-pressed", button.dataset.verdict === verdict);
    }
  }
  const count = verdictRows().length;
  byId("download").textContent = `Download ${count} verdict${count === 1 ? "" : "s"}`;
  byId("download").disabled = !count;
}

function mark(unit, verdict) {
  for (const { record } of cardsOf(unit)) {
    if (verdict) marks.set(record.row, verdict);
    else marks.delete(record.row);
  }
  storeMarks();
  showMarks();
}

function select(unit, isSelected) {
  cardsOf(unit).forEach((card) => (card.selection.checked = isSelected));
  showMarks();
  describeExport();
}

function move(unit, step) {
  const present = [...document.querySelectorAll(UNITS)];
  present[unit ? present.indexOf(unit) + step : 0]?.focus();
}

function markAndMove(unit, verdict) {
  mark(unit, verdict);
  move(unit, 1);
}

const keys = {
  j: (unit) => move(unit, 1),
  k: (unit) => move(unit, -1),
  a: (unit) => unit && markAndMove(unit, "anomaly"),
  n: (unit) => unit && markAndMove(unit, "normal"),
  u: (unit) => unit && mark(unit, undefined),
  s: (unit) => unit && select(unit, !unit.querySelector(".select").checked),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("[type=search], select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  keys[event.key.toLowerCase()]?.(event.target.closest(UNITS));
});
document.addEventListener("click", ({ target }) => {
  const unit = target.closest(UNITS);
  const { verdict } = target.dataset;
  if (verdict) mark(unit, verdict === verdictOf(unit) ? undefined : verdict);
  if (target.matches(".select")) select(unit, target.checked);
});
byId("download").addEventListener("click", () => {
  save(state.file, asCsv([["row", "id", "verdict"], ...verdictRows()]));
});
showMarks();
arrange();
