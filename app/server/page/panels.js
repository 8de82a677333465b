// Beside the chat: the constraints with their matches, and the subgraph lit by attention.
import { browserLink, element, sameTriple } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";

// `at` is the selected word of `reply`, if there is one.
export function showPanels(reply, at) {
  fill("constraints", "Constraints", constraints(reply));
  fill("subgraph", "Retrieved subgraph", reply ? subgraph(reply, at) : noSubgraph());
}

function fill(id, title, { link, parts }) {
  const heading = element("div", "heading", element("h2", "", title), browserLink(link));
  document.getElementById(id).replaceChildren(heading, ...parts);
}

const hint = (text) => element("p", "hint", text);
const noSubgraph = () => ({ parts: [hint("Nothing in the context names an entity of the graph.")] });

function constraints(reply) {
  const chips = Object.entries(reply?.constraints ?? {}).map(([predicate, value]) =>
    element("li", "node", element("span", "predicate", predicate), " ", value),
  );
  const parts = [chips.length ? element("ul", "chips", ...chips) : hint("None so far.")];
  if (reply?.matches) {
    const { subjects, total } = reply.matches;
    const named = new Set(reply.tokens.flatMap((token) => [token.entity, token.triple?.[0]]));
    const names = subjects.map((name) => element("li", named.has(name) ? "node chosen" : "node", name));
    const count = total === 1 ? "1 match" : `${total.toLocaleString("en")} matches`;
    const cut = total > subjects.length ? `, the first ${subjects.length} shown` : "";
    parts.push(hint(count + cut), element("ul", "chips matches", ...names));
  }
  return { link: reply?.explanation.matches_link, parts };
}

function subgraph(reply, at) {
  // A reply of several turns has a graph for each, with a row of attention per word.
  const words = reply.explanation.graphs
    .flatMap((graph) => graph.attention.map((weights) => ({ graph, weights })))
    .map((word, number) => ({ ...word, ...reply.tokens[number] }));
  const copied = words.filter((word) => word.source === "graph");
  const candidates = words[at] ? [words[at]] : copied.length ? copied : words;
  const { graph } = candidates.at(-1);
  if (!graph.triples.length) return noSubgraph();
  const lit = candidates.filter((word) => word.graph === graph);
  const edges = graph.triples.map((triple, number) => ({
    triple,
    weight: Math.max(...lit.map((word) => word.weights[number])),
    isCopied: lit.some((word) => sameTriple(triple, word.triple)),
  }));
  const scope = words[at]
    ? `Attention on writing “${words[at].text}”.`
    : `Peak attention over the ${copied.length ? "words copied from triples" : "reply"}.`;
  const count = `${edges.length} of ${graph.retrieved.toLocaleString("en")} triples.`;
  return { link: graph.link, parts: [hint(`${scope} ${count}`), drawing(edges)] };
}

// Heads on the left and tails on the right, one a row, so that no two labels can overlap.
function drawing(edges) {
  const byHead = Map.groupBy(edges, (edge) => edge.triple[0]);
  const grouped = [...byHead.values()].flat();
  const byTail = Map.groupBy(grouped, (edge) => JSON.stringify(edge.triple.slice(1)));
  const [heads, tails] = [[...byHead.values()], [...byTail.values()]];
  tails.forEach((own, row) => own.forEach((edge) => (edge.tailRow = row)));
  let rows = Math.max(align(heads, "headRow", "tailRow"), tails.length);
  if (heads.length > tails.length) rows = Math.max(rows, align(tails, "tailRow", "headRow"));

  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("viewBox", `0 -0.5 2 ${rows}`);
  lines.setAttribute("preserveAspectRatio", "none");
  lines.ariaHidden = true;
  lines.append(...edges.toSorted((one, other) => one.weight - other.weight).map(curve));
  const whole = element("div", "drawing", ...heads.map(headNode), lines, ...tails.map(tailNode));
  whole.style.setProperty("--rows", rows);
  return whole;
}

// Puts each node as near as it can to the middle of its neighbours. Returns the rows used.
function align(nodes, own, other) {
  const middle = (edges) => edges.reduce((sum, edge) => sum + edge[other], 0) / edges.length;
  let rows = 0;
  for (const edges of nodes.sort((one, another) => middle(one) - middle(another))) {
    const row = Math.max(Math.round(middle(edges)), rows);
    edges.forEach((edge) => (edge[own] = row));
    rows = row + 1;
  }
  return rows;
}

function curve({ headRow, tailRow, weight }) {
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", `M0 ${headRow}C1 ${headRow} 1 ${tailRow} 2 ${tailRow}`);
  return light(path, weight);
}

const peak = (edges) => Math.max(...edges.map((edge) => edge.weight));

function headNode(edges) {
  const node = element("div", "node head", edges[0].triple[0]);
  return place(node, edges[0].headRow, edges);
}

function tailNode(edges) {
  const [, relation, tail] = edges[0].triple;
  const percent = Math.round(100 * peak(edges));
  const name = element("span", "name", element("span", "predicate", relation), " ", tail);
  const node = element("div", "node tail", name, percent && element("b", "", `${percent}%`));
  node.classList.toggle("used", edges.some((edge) => edge.isCopied));
  return place(node, edges[0].tailRow, edges);
}

function place(node, row, edges) {
  node.style.gridRow = row + 1;
  node.title = edges.map((edge) => edge.triple.join(", ")).join("\n");
  return light(node, peak(edges));
}

// The square root keeps small weights visible.
function light(target, weight) {
  target.style.setProperty("--light", Math.sqrt(weight).toFixed(3));
  return target;
}
