// Strings become text nodes and never markup, whatever a message or a name holds.
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

export function browserLink(href) {
  if (!href) return null;
  const link = element("a", "browser", "Open in Neo4j Browser");
  return Object.assign(link, { href, target: "_blank", rel: "noreferrer" });
}

export const sameTriple = (one, other) => one.every((name, at) => name === other?.[at]);
