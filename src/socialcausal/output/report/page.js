"use strict";
// Builds the page from its JSON. Strings enter the document only as text nodes, never as markup.

const content = JSON.parse(document.getElementById("content").textContent);
const PAGE_ROWS = 20;
const SUGGESTIONS = 20;
const EXPLORED_ROWS = 10;
const COLOURS = ["#2f7ac9", "#e0762f", "#2c9c69", "#c94a53", "#8d6bc4", "#8f6650", "#d372b5", "#858585", "#a6a626", "#1fb0c2"];

// These mean the same in every chart and plot.
const [GAIN, LOSS, PLAIN] = ["var(--accent)", "var(--against)", "var(--neutral)"];
const FIXED = new Map([["after", GAIN], ["rise", GAIN], ["before", LOSS], ["with bots", LOSS], ["fall", LOSS], ["harm", LOSS], ["loss", LOSS], ["no bots", PLAIN]]);

// The explorer fills these in, and then a label anywhere on the page leads to it.
const offered = new Map();
let explore;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const range = (count) => Array.from({ length: count }, (_, i) => i);
const counted = (number) => number.toLocaleString("en-US");

// A column is text, whole numbers, or reals held as values[i] × 10^powers[i].

const numberAt = (column, i) => column.values[i] * 10 ** (column.powers?.[i] ?? 0);

function cellText(column, i) {
  const value = column.values[i];
  if (value === null) return "";
  if (column.type !== "real") return column.type === "whole" ? counted(value) : value;
  const power = column.powers[i];
  if (power >= -4 && power < 12) {
    const number = numberAt(column, i);
    return power >= 3 || Number.isInteger(number) ? counted(Math.round(number) + 0) : number.toPrecision(4);
  }
  const [digits, carry] = value.toExponential(3).split("e");
  return `${digits}e${power + Number(carry)}`;
}

const logSize = (column, i) => Math.log10(Math.abs(column.values[i])) + (column.powers?.[i] ?? 0);

function comparison(column) {
  const { values, powers } = column;
  if (column.type === "text") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return (i, j) => compare(values[i], values[j]);
  }
  if (!powers) return (i, j) => values[i] - values[j];
  return (i, j) => {
    const sign = Math.sign(values[i]);
    return sign - Math.sign(values[j]) || sign * (powers[i] - powers[j]) || values[i] - values[j];
  };
}

function label(text, linked) {
  const attributes = { class: "label", title: text };
  if (!linked || !offered.has(text)) return html("span", attributes, text);
  return html("button", { ...attributes, onclick: () => explore(text) }, text);
}

const namesAgents = (column) => ["agent", "source", "target"].includes(column.name);
const cell = (column, i) =>
  html("td", {}, column.type === "text" ? label(column.values[i], namesAgents(column)) : cellText(column, i));

function Table({ columns, total }) {
  const count = columns[0].values.length;
  const texts = columns.filter((column) => column.type === "text");
  const searched = texts.some(namesAgents) ? texts.filter(namesAgents) : texts;
  let order = range(count);
  let found = order;
  let start = 0;

  const body = html("tbody", {});
  const status = html("span", { class: "note", role: "status" });
  const previous = html("button", { onclick: () => show(start - PAGE_ROWS) }, "Previous");
  const next = html("button", { onclick: () => show(start + PAGE_ROWS) }, "Next");
  const search = html("input", { type: "search", placeholder: "Search", "aria-label": "Search", oninput: filter });
  const heads = columns.map((column, place) =>
    html("th", { class: column.type }, html("button", { onclick: () => sort(place) }, column.name)));

  function show(first) {
    start = first;
    const rows = found.slice(start, start + PAGE_ROWS);
    body.replaceChildren(...rows.map((i) => html("tr", {}, columns.map((column) => cell(column, i)))));
    const span = `${counted(start + 1)} to ${counted(start + rows.length)} of ${counted(found.length)}`;
    const cut = total > count ? `. This page holds the first ${counted(count)} of ${counted(total)} rows.` : "";
    status.textContent = (rows.length ? span : "Nothing matches") + cut;
    previous.disabled = start === 0;
    next.disabled = start + PAGE_ROWS >= found.length;
  }

  function filter() {
    const wanted = search.value.trim().toLowerCase();
    const rows = (test) => order.filter((i) => searched.some((column) => test(column.values[i].toLowerCase())));
    found = wanted ? [...new Set([...rows((x) => x === wanted), ...rows((x) => x.includes(wanted))])] : order;
    show(0);
  }

  function sort(place) {
    const column = columns[place];
    const was = heads[place].getAttribute("aria-sort");
    const ascending = was ? was === "descending" : column.type === "text" || /^(rank|best$|worst$|pick$)/.test(column.name);
    const compare = comparison(column);
    const missing = (i) => column.values[i] === null;
    order = range(count).sort((i, j) => missing(i) - missing(j) || (ascending ? compare(i, j) : compare(j, i)));
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[place].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    filter();
  }

  show(0);
  previous.hidden = next.hidden = count <= PAGE_ROWS;
  search.hidden = searched.length === 0;
  return [
    html("div", { class: "controls" }, search, status, previous, next),
    html("div", { class: "scroll" }, html("table", { class: "rows" }, html("thead", {}, html("tr", {}, heads)), body)),
  ];
}

// For each of `rows`, a cell with its number and a cell with its bar, on a scale that they share.
function gauges(column, rows, { low, high, width = 60, second = false, fixed, peers = [] } = {}) {
  const all = (measure) => [column, low ?? column, high ?? column, ...peers].flatMap((each) => rows.map((i) => measure(each, i)));
  const largest = Math.max(...all(logSize));
  const scaled = (each, i) => Math.sign(each.values[i]) * 10 ** (logSize(each, i) - largest) || 0;
  const [least, most] = [Math.min(0, ...all(scaled)), Math.max(0, ...all(scaled))];
  const share = (length) => (100 * length) / (most - least || 1);
  const stretch = (name, a, b) =>
    html("div", { class: name, style: `left:${share(Math.min(a, b) - least)}%;width:${share(Math.abs(b - a))}%` });
  return rows.map((i) => {
    const shade = column.values[i] < 0 ? "negative" : second ? "second" : "";
    const track = html("div", { class: "track" }, stretch(`bar ${shade}`, 0, scaled(column, i)));
    if (fixed && column.values[i] > 0) track.firstChild.style.background = fixed;
    if (low && high) track.append(stretch("interval", scaled(low, i), scaled(high, i)));
    return [cell(column, i), html("td", { class: "gauge", style: `width:${width}%` }, track)];
  });
}

function Bars({ columns: [labels, ...columns] }) {
  const rows = range(labels.values.length);
  const named = (name) => columns.find((column) => column.name === name);
  const drawn = columns.filter((column) => !/_(low|high)$/.test(column.name));
  const panels = drawn.map((column, place) => gauges(column, rows, {
    low: named(`${column.name}_low`), high: named(`${column.name}_high`), width: 75 / drawn.length, second: place > 0,
    fixed: FIXED.get(column.name), peers: drawn.every((each) => FIXED.has(each.name)) ? drawn : [],
  }));
  const heads = [html("th", {}, labels.name), ...drawn.map((column) => html("th", { colspan: 2 }, column.name))];
  const body = rows.map((i) => html("tr", {}, cell(labels, i), panels.flatMap((panel) => panel[i])));
  return [html("div", { class: "scroll" }, html("table", { class: "bars" }, html("tr", {}, heads), body))];
}

// Round ticks that cover `values`, and the map from a value to a pixel between `from` and `to`.
function axis(values, from, to) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (!(high - low > 1e-9 * Math.abs(high) + 1e-300)) [low, high] = values.length ? [low - 0.5, high + 0.5] : [0, 1];
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const fitting = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= 7);
  const step = values.every(Number.isInteger) ? Math.max(1, fitting) : fitting;
  const [first, last] = [Math.floor(low / step + 1e-4), Math.ceil(high / step - 1e-4)];
  return {
    ticks: range(last - first + 1).map((i) => Number(((first + i) * step).toPrecision(12))),
    pixel: (value) => from + ((to - from) * (value / step - first)) / (last - first),
  };
}

function Lines({ columns: [along, ...columns], y_label: yLabel, scatter }) {
  const [left, right, top, bottom] = [70, 780, 28, 290];
  const lines = columns.map((column) =>
    range(along.values.length).filter((i) => column.values[i] !== null).map((i) => [numberAt(along, i), numberAt(column, i)]));
  const values = (place) => (scatter ? lines.flat(2) : lines.flat().map((point) => point[place]));
  const [x, y] = [axis(values(0), left, right), axis(values(1), bottom, top)];
  const colour = (place) => FIXED.get(columns[place].name) ?? COLOURS[place];
  const drawn = (line, place) => scatter
    ? line.map(([a, b]) => svg("circle", { cx: x.pixel(a), cy: y.pixel(b), r: 3, fill: COLOURS[place], opacity: 0.7 }))
    : svg("polyline", { style: `stroke:${colour(place)}`, points: line.map(([a, b]) => `${x.pixel(a)},${y.pixel(b)}`).join(" ") });
  const text = (across, down, anchor, words) => svg("text", { x: across, y: down, "text-anchor": anchor }, String(words));
  const chart = svg("svg", { viewBox: "0 0 810 335", role: "img", "aria-label": `${yLabel} by ${along.name}` },
    y.ticks.map((tick) => svg("line", { x1: left, x2: right, y1: y.pixel(tick), y2: y.pixel(tick) })),
    y.ticks.map((tick) => text(left - 8, y.pixel(tick) + 4, "end", tick)),
    x.ticks.map((tick) => text(x.pixel(tick), bottom + 20, "middle", tick)),
    text(left, 14, "start", yLabel),
    text((left + right) / 2, bottom + 40, "middle", along.name),
    scatter ? svg("polyline", { stroke: "gray", opacity: 0.5, points: `${left},${bottom} ${right},${top}` }) : [],
    lines.flatMap(drawn));
  const keys = columns.map((column, place) => filled(label(column.name), { style: `border-color:${colour(place)}` }, []));
  return [html("div", { class: "legend" }, columns.length > 1 ? keys : []), html("div", { class: "scroll" }, chart)];
}

function Picture({ nodes, links: [sources, targets], key }) {
  const along = (name, from, to) => {
    const values = nodes.map((node) => node[name]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return values.map((value) => (high > low ? from + ((to - from) * (value - low)) / (high - low) : (from + to) / 2));
  };
  const [x, y, radii] = [along("x", 60, 750), along("y", 45, 475), nodes.map((node) => 3 + 13 * Math.sqrt(node.size))];
  const taken = [];
  function name(node, i) {
    const text = node.name.length > 22 ? `${node.name.slice(0, 21)}…` : node.name;
    const [top, half] = [y[i] - radii[i] - 4, 3.6 * text.length];
    const middle = Math.min(Math.max(x[i], half), 810 - half);
    if (!node.named || taken.some(([a, b, c]) => Math.abs(a - middle) < c + half && Math.abs(b - top) < 14)) return [];
    taken.push([middle, top, half]);
    return svg("text", { x: middle, y: top, "text-anchor": "middle", class: "name" }, text);
  }
  const chart = svg("svg", { viewBox: "0 0 810 500", role: "img", "aria-label": "The network around the leaders" },
    sources.map((i, link) => svg("line", { x1: x[i], y1: y[i], x2: x[targets[link]], y2: y[targets[link]], class: "link" })),
    nodes.map((node, i) => svg("circle", { cx: x[i], cy: y[i], r: radii[i], fill: node.colour, class: "node",
      onclick: () => offered.has(node.name) && explore(node.name) }, svg("title", {}, node.name))),
    nodes.flatMap(name));
  const keys = key.map(([group, colour]) => filled(label(group), { style: `border-color:${colour}` }, []));
  return [html("div", { class: "legend" }, keys), html("div", { class: "scroll" }, chart)];
}

function Explorer({ labels, sources, targets, effects }) {
  const choices = [...offered.keys()];
  const suggestions = html("datalist", { id: "suggestions" });
  const choice = html("input", { id: "choice", list: "suggestions", autocomplete: "off", oninput: typed });
  const status = html("span", { class: "note", role: "status" });
  const panels = html("div", { class: "halves" });

  function panel(title, agent, near, far) {
    const rows = range(near.length).filter((i) => near[i] === agent && far[i] !== agent && effects.values[i]);
    const strongest = rows.sort((i, j) => logSize(effects, j) - logSize(effects, i)).slice(0, EXPLORED_ROWS);
    const body = gauges(effects, strongest).map((cells, place) =>
      html("tr", {}, html("td", {}, label(labels[far[strongest[place]]], true)), cells));
    const list = body.length ? html("table", { class: "bars" }, body) : html("p", { class: "note" }, "No effect is listed.");
    return html("div", { class: "scroll" }, html("h3", {}, title), list);
  }

  function typed() {
    const [name, wanted] = [choice.value, choice.value.toLowerCase()];
    const similar = choices.filter((each) => each.toLowerCase().includes(wanted)).slice(0, SUGGESTIONS);
    suggestions.replaceChildren(...similar.map((value) => html("option", { value })));
    status.textContent = similar.length ? "" : `Not among the ${counted(choices.length)} agents on offer.`;
    if (offered.has(name)) show(name);
  }

  function show(name) {
    panels.replaceChildren(
      panel(`Whom ${name} moves`, offered.get(name), sources, targets),
      panel(`Who moves ${name}`, offered.get(name), targets, sources));
  }

  explore = (name) => {
    choice.value = name;
    status.textContent = "";
    show(name);
    panels.closest("section")?.scrollIntoView({ block: "nearest" });
  };
  if (choices.length) explore(choices[0]);
  return [html("div", { class: "controls" }, html("label", { for: "choice" }, "Agent"), choice, suggestions, status), panels];
}

const paragraphs = (text, first, rest) =>
  text.split("\n").map((line, place) => html("p", { class: `prose ${place ? rest : first}` }, line));

function opening(leading) {
  const [mood, answer] = {
    "supported": ["yes", "Yes"], "not detected": ["no", "Not detected"], "not testable": ["no", "Not testable"],
  }[content.verdict] ?? ["", "Not tested"];
  const verdict = html("section", { class: `verdict ${mood}` },
    html("h2", {}, `Do the data support it? ${answer}.`), paragraphs(content.support, "", "note"));
  const finding = html("section", {}, paragraphs(content.finding, "finding", "detail"));
  const lists = [["What was read", content.read], ["What was assumed", content.assumed]]
    .filter(([, lines]) => lines.length)
    .map(([title, lines]) => html("div", {}, html("h3", {}, title), html("ul", {}, lines.map((line) => html("li", {}, line)))));
  return [...(content.verdict === null ? [finding, verdict] : [verdict, finding]), ...leading, html("section", { class: "halves" }, lists)];
}

const explorer = content.sections.find((section) => section.kind === "Explorer");
explorer?.labels.slice(0, explorer.offered).forEach((name, agent) => offered.set(name, agent));

const sections = content.sections.map((section) =>
  html("section", { "data-kind": section.kind },
    html("h2", {}, section.title),
    section.note ? html("p", { class: "prose note" }, section.note) : [],
    { Table, Bars, Lines, Explorer, Picture }[section.kind](section)));
document.querySelector("main").append(...opening(sections.slice(0, content.leading)), ...sections.slice(content.leading));
