"use strict";
// The fill log. Everything that came from a person or a vendor is set as text, never as markup.

const PAGE = 12;
const SOURCES = { backtest: "in sample", replayed: "replayed", paper: "paper" };

const figure = (value, least = 0, most = least) =>
  value.toLocaleString("en-US", { minimumFractionDigits: least, maximumFractionDigits: most }).replace("-", "−");
const price = (value) => "$" + figure(value, 2, 4);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns.day.map((_, at) => Object.fromEntries(names.map((name) => [name, columns[name][at]])));
}

// Each fill, and each order that never had one, the latest first.
function entriesOf(log) {
  const orders = rowsOf(log.orders);
  const filled = rowsOf(log.fills).map((fill) => ({ fill, order: orders[fill.order] }));
  const unfilled = orders.filter((order) => !order.filled).map((order) => ({ order }));
  const entries = [...filled, ...unfilled].map(({ fill, order }) => {
    const plan = log.plans[order?.plan];
    const day = (fill ?? order).day;
    const words = [day, order?.symbol, order?.status, plan?.purpose, SOURCES[plan?.source], order?.order];
    return { fill, order, plan, day, words: words.join(" ").toLowerCase().split(" ") };
  });
  return entries.reverse().sort((a, b) => (a.day < b.day) - (a.day > b.day));
}

function trace({ fill, order, plan }) {
  const list = element("dl", "trace");
  const add = (term, ...parts) => list.append(element("dt", "", term), element("dd", "", ...parts));
  if (fill) {
    add("Fill", `${figure(fill.quantity)} at ${price(fill.price)}, with ${price(fill.commission)} of commission.`);
  }
  if (!order) {
    add("Order", "An earlier experiment sent it.");
    return list;
  }
  add(
    "Order",
    element("code", "", order.order),
    ` of ${order.day}: ${figure(order.filled)} of ${figure(order.quantity)}, ${order.status}. ${order.reason} ` +
      `The price was ${price(order.decision_price)} at the decision, and ${price(order.arrival_price)} when it left.`,
  );
  if (plan) {
    const why = plan.purpose === "rebalance" ? "" : plan.reason;
    add("Plan", `The ${plan.purpose} of ${plan.day}: ${plan.outcome}. ${why}`);
  }
  if (plan?.decision) {
    const { month, day, reason, names, spec_hash } = plan.decision;
    add(plan.purpose === "rebalance" ? "Decision" : "Last decision", `${month}, made ${day}, with ${names} targets. ${reason}`);
    add("Spec", Object.assign(element("a", "", element("code", "hash", spec_hash)), { href: "#spec" }));
  }
  return list;
}

function rowOf(entry) {
  const { fill, order, plan, day } = entry;
  const opener = Object.assign(element("button", "link", order?.symbol ?? "?"), { type: "button", ariaExpanded: false });
  const row = element(
    "tr",
    "entry",
    element("th", "", opener),
    element("td", "", day),
    element("td", "", fill ? figure(fill.quantity) : "–"),
    element("td", "", fill ? "$" + figure(fill.price, 2) : "–"),
    element("td", "text", SOURCES[plan?.source] ?? ""),
    element("td", "text", plan?.purpose ?? ""),
    element("td", "text quiet", order?.status ?? ""),
  );
  let detail;
  row.addEventListener("click", () => {
    detail ??= element("tr", "", Object.assign(element("td", "text wrap", trace(entry)), { colSpan: 7 }));
    detail.isConnected ? detail.remove() : row.after(detail);
    opener.ariaExpanded = detail.isConnected;
  });
  return row;
}

async function showLog(root) {
  const entries = entriesOf(await unpack(root.dataset.packed));
  const symbols = new Set(entries.map((entry) => entry.order?.symbol.toLowerCase()));
  const [search, body, found, more] = ["#search", "tbody", "#found", "#more"].map((name) => root.querySelector(name));
  let shown = PAGE;
  const isSymbol = (entry, word) => entry.order?.symbol.toLowerCase() === word;
  // A whole ticker matches only itself. Anything else matches a whole word, or the start of a ticker, date or id.
  const matches = (entry, word) =>
    symbols.has(word)
      ? isSymbol(entry, word)
      : entry.order?.symbol.toLowerCase().startsWith(word) ||
        entry.words.some((own) => own === word || (/\d/.test(word) && own.startsWith(word)));
  function draw() {
    const words = search.value.toLowerCase().split(/[\s,;]+/).filter(Boolean);
    const matching = entries.filter((entry) => words.every((word) => matches(entry, word)));
    body.replaceChildren(...matching.slice(0, shown).map(rowOf));
    found.textContent = `Showing ${figure(Math.min(shown, matching.length))} of ${figure(matching.length)}.`;
    more.hidden = shown >= matching.length;
  }
  search.oninput = () => {
    shown = PAGE;
    draw();
  };
  more.onclick = () => {
    shown += 200;
    draw();
  };
  draw();
  root.hidden = false;
}

const log = document.getElementById("log");
if (log) showLog(log);

document.addEventListener("click", (event) => {
  if (event.target.closest('a[href="#spec"]')) document.getElementById("spec").open = true;
});
