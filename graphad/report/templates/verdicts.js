// Marks by row. A card, a group of cards and an earlier verdict are all marked in the same way.
const UNITS = "article, .group, .earlier";
const BY_GROUP = " by group";
const NO_VERDICT = "none";
const marks = new Kept("localStorage", `${state.key}/mark/`);
const earlier = [...document.querySelectorAll(".earlier")].map((element) => ({
  element,
  record: JSON.parse(element.dataset.record),
}));

function verdictOn({ record }) {
  const verdict = marks.get(record.key ?? record.row)?.replace(BY_GROUP, "") ?? record.verdict;
  return verdict === NO_VERDICT ? undefined : verdict;
}

function recordsOf(unit) {
  return unit.matches(".group") ? membersOf(unit) : [...cards, ...earlier].filter((one) => one.element === unit);
}

// A group's mark is on those members that have no verdict of their own.
function markedBy(unit) {
  const hasOwn = ({ record }) => marks.get(record.row) && !marks.get(record.row).endsWith(BY_GROUP);
  return recordsOf(unit).filter((one) => !unit.matches(".group") || !hasOwn(one));
}

function verdictOf(unit) {
  const found = new Set(markedBy(unit).map(verdictOn));
  return found.size === 1 ? [...found][0] : undefined;
}

// A scan starts afresh from every verdict, and a model needs only those that it lacks.
function verdictRows() {
  const isWanted = (one) => verdictOn(one) && (state.repeatsEarlier || verdictOn(one) !== one.record.verdict);
  return [...earlier, ...cards].filter(isWanted).map((one) => [one.record.row, one.record.id, verdictOn(one)]);
}

function showMarks() {
  for (const unit of [...groups, ...[...cards, ...earlier].map((one) => one.element)]) {
    const verdict = verdictOf(unit);
    unit.dataset.marked = verdict ?? "";
    for (const button of unit.querySelectorAll("[data-verdict]")) {
      button.setAttribute("aria-pressed", button.dataset.verdict === verdict);
    }
    for (const box of unit.querySelectorAll(".select")) {
      box.checked = recordsOf(unit).every(({ record }) => selection.get(record.row));
    }
  }
  const count = verdictRows().length;
  byId("download").textContent = `Download ${count} verdict${count === 1 ? "" : "s"}`;
  byId("download").disabled = !count;
  describeExport();
}

function mark(unit, verdict) {
  const unmarked = unit.matches(".earlier") && state.repeatsEarlier ? NO_VERDICT : undefined;
  const value = verdict ? verdict + (unit.matches(".group") ? BY_GROUP : "") : unmarked;
  const areKept = markedBy(unit).map(({ record }) => marks.set(record.key ?? record.row, value));
  if (areKept.includes(false)) warn("This browser keeps no marks over a reload, so download them before you leave.");
  showMarks();
}

function select(unit, isSelected) {
  recordsOf(unit).forEach(({ record }) => selection.set(record.row, isSelected && "yes"));
  showMarks();
}

function move(unit, step) {
  const present = [...document.querySelectorAll("article, .group:not([hidden])")];
  const next = present[unit ? present.indexOf(unit) + step : 0];
  document.documentElement.style.scrollPaddingTop = `${document.querySelector(".actions").offsetHeight + 8}px`;
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "start" });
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

function loadMarks() {
  marks.load();
  showMarks();
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("[type=search], select");
  if (isTyping && event.key === "Enter") move(null, 1);
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  keys[event.key.toLowerCase()]?.(event.target.closest("article, .group"));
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
// Another tab may have marked cards, also while this page lay in the history.
addEventListener("storage", loadMarks);
addEventListener("pageshow", (event) => event.persisted && loadMarks());
arrange();
