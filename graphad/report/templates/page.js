const byId = (id) => document.getElementById(id);
const cards = [...document.querySelectorAll("article")].map((element) => ({
  element,
  record: JSON.parse(element.dataset.record),
  id: element.querySelector(".id").textContent,
  text: element.textContent.toLowerCase(),
}));
const orders = {
  score: (a, b) => b.record.anomaly_score - a.record.anomaly_score,
  row: (a, b) => a.record.row - b.record.row,
  id: (a, b) => a.id.localeCompare(b.id, undefined, { numeric: true }),
  size: (a, b) => b.element.dataset.size - a.element.dataset.size,
};
let shown = cards;

function seriesHeading(series, count) {
  const heading = document.createElement("h3");
  heading.className = "series";
  heading.textContent = `${series} (${count})`;
  return heading;
}

function arrange() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const onlyFlagged = byId("only-flagged").checked;
  shown = cards.filter((c) => c.text.includes(wanted) && (c.record.is_anomaly || !onlyFlagged));
  shown.sort(orders[byId("sort").value]);
  let elements = shown.map((card) => card.element);
  if (byId("by-series")?.checked) {
    const groups = new Map(shown.map((card) => [card.record[byId("by-series").value], []]));
    shown.forEach((card) => groups.get(card.record[byId("by-series").value]).push(card));
    const largestFirst = [...groups].sort((a, b) => b[1].length - a[1].length);
    shown = largestFirst.flatMap(([, members]) => members);
    elements = largestFirst.flatMap(([series, members]) => [
      seriesHeading(series, members.length),
      ...members.map((card) => card.element),
    ]);
  }
  byId("cards").replaceChildren(...elements);
  byId("showing").textContent = `${shown.length} of ${cards.length} shown`;
}

function exportShown() {
  const quoted = (cell) => `"${String(cell).replaceAll('"', '""')}"`;
  const rows = [Object.keys(cards[0].record), ...shown.map((card) => Object.values(card.record))];
  const text = rows.map((row) => row.map(quoted).join(",") + "\r\n").join("");
  const link = document.createElement("a");
  // The byte-order mark tells Excel that the file is UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = "unusual.csv";
  link.click();
}

document.querySelector(".controls").addEventListener("input", arrange);
document.querySelector(".controls").addEventListener("change", arrange);
byId("export").addEventListener("click", exportShown);
arrange();
