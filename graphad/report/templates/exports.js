// Files made from the selected cards, or from those shown if none is selected.
const selection = new Kept("sessionStorage", `${state.key}/selected/`);
const selected = () => cards.filter((card) => selection.get(card.record.row));
const toExport = () => (selected().length ? selected() : shown);

function save(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
}

function asCsv(rows) {
  const quoted = (cell) => `"${String(cell).replaceAll('"', '""')}"`;
  // The byte-order mark tells Excel that the file is UTF-8.
  return "\ufeff" + rows.map((row) => row.map(quoted).join(",") + "\r\n").join("");
}

// A row with a key is one of the input's, and is written once however many cards hold it.
function joinedTables(tables) {
  const columns = [...new Set(tables.flatMap(({ header }) => header))];
  const written = new Set();
  const isNew = (key) => key === undefined || (!written.has(key) && written.add(key));
  const aligned = ({ header, rows, keys }) =>
    rows.filter((_, at) => isNew(keys[at])).map((row) => columns.map((name) => row[header.indexOf(name)] ?? ""));
  return asCsv([columns, ...tables.flatMap(aligned)]);
}

function warn(text) {
  byId("caveat").textContent = text;
  byId("caveat").hidden = !text;
}

function describeExport() {
  byId("exporting").textContent = `the ${toExport().length} ${selected().length ? "selected" : "shown"}`;
  document.querySelectorAll("#export, [data-file]").forEach((button) => (button.disabled = !toExport().length));
}

function exportFile(name) {
  const partOf = (card) => JSON.parse(card.element.dataset.files)[name];
  const parts = toExport().map(partOf).filter(Boolean);
  const tooLarge = toExport().filter((card) => !partOf(card));
  if (tooLarge.length) warn(`Too large for this page, and not in ${name}: ${tooLarge.map((c) => c.id).join(", ")}`);
  if (parts.length) save(name, name.endsWith(".csv") ? joinedTables(parts) : parts.join(""));
}

byId("export").addEventListener("click", () => {
  const rows = toExport().map((card) => Object.values(card.record));
  save("unusual.csv", asCsv([Object.keys(cards[0].record), ...rows]));
});
for (const button of document.querySelectorAll("[data-file]")) {
  button.addEventListener("click", () => exportFile(button.dataset.file));
}
for (const button of document.querySelectorAll("[data-listing]")) {
  button.addEventListener("click", () => save(button.dataset.listing, asCsv(JSON.parse(button.dataset.rows))));
}
