// Builds elements and words. Strings only ever become text nodes.

const $ = (selector, within = document) => within.querySelector(selector);
// Controls and direction overrides, with which a name could pose as another or turn its neighbours round.
const UNSEEN = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const visible = (text) => text.replace(UNSEEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

function fill(parent, ...children) {
  const present = children.flat(Infinity).filter(Boolean);
  parent.replaceChildren(...present.map((child) => (typeof child === "string" ? visible(child) : child)));
  return parent;
}

// `h("p.soft", {title: "…"}, "text", child)`. A property that is a function listens for an event.
function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const isDrawn = name === "svg" || name === "rect";
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (typeof value === "function") node.addEventListener(key, guarded(value));
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, children);
}

const guarded = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    if (error.status === 401) askForToken();
    else toast(`That did not work. ${error.message}`);
  }
};

const toast = (...parts) => fill($("#toast"), parts);
const isolated = (text) => h("bdi", null, text);
const joined = (parts, between = " · ") => parts.filter(Boolean).flatMap((part, n) => (n ? [between, part] : [part]));
const number = (value) => value.toLocaleString("en", value < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });
const plural = (count, noun) => `${number(count)} ${noun}${number(count) === "1" ? "" : "s"}`;

// As many digits as it takes to tell high scores apart.
function scoreText(score) {
  if (score > 0.999999) return "over 0.999999";
  return score.toFixed(Math.max(2, Math.ceil(-Math.log10(1 - score))));
}

const dateText = (ts) => (ts ? new Date(ts).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }) : "no date");

function save(name, text) {
  const address = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
