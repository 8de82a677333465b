import { browserLink, element } from "./dom.js";
import { showPanels } from "./panels.js";

const [log, problem, composer, key, message, send, reset] =
  "log problem composer key message send reset".split(" ").map((id) => document.getElementById(id));

let messages = [];
let latest = null;
let selected = null;
let pending = null;

async function complete(history, signal) {
  const response = await fetch("v1/chat/completions", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${key.value}` },
    body: JSON.stringify({ messages: history, explain: true }),
    signal,
  });
  if (response.ok) return (await response.json()).kcmc;
  if (response.status === 401) {
    key.hidden = false;
    key.focus();
    throw new Error("enter this server's API key");
  }
  const body = await response.json().catch(() => null);
  throw new Error(body?.error.message ?? response.statusText);
}

async function say(text) {
  const history = [...messages, { role: "user", content: text }];
  const bubble = element("p", "bubble user", text.trim() || "…");
  const { signal } = (pending = new AbortController());
  append(bubble);
  message.value = problem.textContent = "";
  send.disabled = true;
  try {
    latest = await complete(history, signal);
    messages = [...history, { role: "assistant", content: latest.text }];
    key.hidden = true;
    deselect();
    append(replyElement(latest));
    message.focus();
  } catch (error) {
    if (signal.aborted) return;
    bubble.remove();
    message.value ||= text;
    problem.textContent = `No reply: ${error.message}`;
  } finally {
    send.disabled = false;
  }
}

function append(entry) {
  log.append(entry);
  log.scrollTop = log.scrollHeight;
}

function replyElement(reply) {
  const words = reply.tokens.flatMap((token, at) => [
    token.space,
    token.source === "vocabulary" ? token.text : copiedWord(reply, at),
  ]);
  return element("div", "reply", element("p", "bubble bot", ...words));
}

function copiedWord(reply, at) {
  const button = element("button", `copied ${reply.tokens[at].source}`, reply.tokens[at].text);
  button.ariaExpanded = false;
  button.addEventListener("click", () => {
    const wasSelected = selected?.button === button;
    deselect();
    if (wasSelected) return;
    selected = { button, card: sourceCard(reply, at) };
    button.ariaExpanded = true;
    button.closest(".reply").append(selected.card);
    selected.card.scrollIntoView({ block: "nearest" });
    showPanels(reply, at);
  });
  return button;
}

function sourceCard(reply, at) {
  const { source, triple, entity } = reply.tokens[at];
  const facts = triple ? [triple] : entity ? reply.facts[entity] : [];
  const origin = triple ? "Copied from this triple" : "Copied from the context";
  const title = !triple && facts.length ? `${origin}, where it has these facts` : origin;
  const name = (text) => element("span", text === entity ? "node chosen" : "node", text);
  const rows = facts.map(([head, relation, tail], number) => {
    const className = head === facts[number - 1]?.[0] ? "triple same-head" : "triple";
    return element("li", className, name(head), element("span", "relation", relation), name(tail));
  });
  const link = browserLink(reply.explanation.token_links[at]);
  return element("div", `source ${source}`, element("h2", "", title), element("ul", "", ...rows), link);
}

function deselect() {
  if (selected) {
    selected.button.ariaExpanded = false;
    selected.card.remove();
  }
  selected = null;
  showPanels(latest);
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  say(message.value);
});

reset.addEventListener("click", () => {
  pending?.abort();
  [messages, latest, problem.textContent] = [[], null, ""];
  deselect();
  log.replaceChildren();
  message.focus();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  selected?.button.focus();
  deselect();
});

showPanels(null);
