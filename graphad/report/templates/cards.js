// The cards, and which of them are shown in what order.
const byId = (id) => document.getElementById(id);
const state = JSON.parse(byId("cards").dataset.state);
const cards = [...document.querySelectorAll("article")].map((element) => ({
  element,
  record: JSON.parse(element.dataset.record),
  keywords: JSON.parse(element.dataset.keywords),
  id: element.querySelector(".id").textContent,
  leader: Number(element.dataset.leader),
  text: [...element.querySelectorAll("h3 span, .facts, figcaption, code, li, .bar, dl div")]
    .map((part) => part.textContent)
    .join("\n"),
}));
const groups = [...document.querySelectorAll(".group")];
const allKeywords = new Set(cards.flatMap((card) => card.keywords));
const allIds = new Set(cards.map((card) => card.id));
const orders = {
  score: (a, b) => b.record.anomaly_score - a.record.anomaly_score,
  row: (a, b) => a.record.row - b.record.row,
  id: (a, b) => a.id.localeCompare(b.id, undefined, { numeric: true }),
  size: (a, b) => b.element.dataset.size - a.element.dataset.size,
};
let shown = cards;

function matches(card, wanted) {
  // Other cards may cite this one among their nearest.
  if (allIds.has(wanted)) return card.id === wanted;
  // An element's symbol, such as S, is a letter of nearly every card's text.
  if (allKeywords.has(wanted)) return card.keywords.includes(wanted);
  const texts = [card.text, card.element.dataset.series, ...card.keywords];
  return texts.join("\n").toLowerCase().includes(wanted.toLowerCase());
}

function heading(title, count) {
  const element = document.createElement("h3");
  element.className = "series";
  element.textContent = `${title} (${count})`;
  return element;
}

function chosenGrouping() {
  if (byId("by-series")?.checked) return (card) => card.element.dataset.series;
  if (!byId("by-likeness").checked) return null;
  const leaderOf = (card) => cards.find((other) => other.record.row === card.leader);
  const isAlone = (card) => !cards.some((other) => other !== card && other.leader === card.leader);
  return (card) => (isAlone(card) ? "like no other" : `like ${leaderOf(card).id}`);
}

function underHeadings(titleOf) {
  const titled = new Map(shown.map((card) => [titleOf(card), []]));
  shown.forEach((card) => titled.get(titleOf(card)).push(card));
  const largestFirst = [...titled].sort((a, b) => b[1].length - a[1].length);
  shown = largestFirst.flatMap(([, members]) => members);
  return largestFirst.flatMap(([title, members]) => [
    heading(title, members.length),
    ...members.map((card) => card.element),
  ]);
}

const membersOf = (group) => shown.filter((card) => card.leader === Number(group.dataset.leader));

function thumbnail(card) {
  const figure = document.createElement("figure");
  const picture = card.element.querySelector(".pictures img");
  const caption = document.createElement("figcaption");
  const cause = card.element.querySelector("li")?.textContent ?? "";
  caption.textContent = picture ? card.id : `${card.id}: ${cause}`;
  figure.append(...(picture ? [picture.cloneNode()] : []), caption);
  return figure;
}

// A group is one decision about the members that are shown, and so it shows each of them.
function arrangeGroups() {
  for (const group of groups) {
    const members = membersOf(group);
    group.hidden = members.length < 2;
    group.querySelector(".size").textContent = members.length;
    group.querySelector(".members").replaceChildren(...members.map(thumbnail));
  }
  byId("similar")?.toggleAttribute("hidden", groups.every((group) => group.hidden));
}

function arrange() {
  const wanted = byId("filter").value.trim();
  const onlyFlagged = byId("only-flagged").checked;
  shown = cards.filter((card) => matches(card, wanted) && (card.record.is_anomaly || !onlyFlagged));
  shown.sort(orders[byId("sort").value]);
  const titleOf = chosenGrouping();
  byId("cards").replaceChildren(...(titleOf ? underHeadings(titleOf) : shown.map((c) => c.element)));
  byId("showing").textContent = `${shown.length} of ${cards.length} shown`;
  arrangeGroups();
  showMarks();
}

// Leaving the filter also fires a change, and moving the cards then would lose the click on one.
const controls = document.querySelector(".controls");
controls.addEventListener("input", arrange);
controls.addEventListener("change", (event) => event.target.id === "filter" || arrange());
// After Back, a browser puts the controls' values back only once the page has been shown.
addEventListener("pageshow", () => setTimeout(arrange));
