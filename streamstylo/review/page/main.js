// Chooses the source of data and the page, and listens for keys.

const source = $("#report") ? reportSource(JSON.parse($("#report").textContent)) : serverSource();
const PAGES = { "": queuePage, passed: passedPage, tuning: tuningPage, case: casePage, account: accountPage };

function retitle(title) {
  document.title = `${fill($("h1"), title).textContent} · streamstylo`;
}

function show(title, ...parts) {
  fill($("main"), h("h1", { tabindex: -1 }), parts);
  retitle(title);
  $("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

// In turn, so that a slow page cannot replace a later one.
let routing = Promise.resolve();
const route = () => (routing = routing.then(openPage));

async function openPage() {
  if (location.hash.startsWith("#token=")) {
    localStorage.token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/");
  }
  const [, name = "", argument = ""] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  try {
    await (Object.hasOwn(PAGES, name) ? PAGES[name] : queuePage)(decodeURIComponent(argument));
  } catch (error) {
    if (error.status === 401) askForToken();
    else show("This page cannot be shown", h("p", null, error.message));
  }
}

function onKey(event) {
  const focused = document.activeElement;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (focused.matches("input:not([type=checkbox], [type=range]), select")) {
    if (event.key === "Escape" || (event.key === "Enter" && focused.type === "search")) ($(".card") ?? $("h1")).focus();
    return;
  }
  const cards = [...document.querySelectorAll(".card")];
  const current = focused.closest(".card");
  const key = event.key === "Enter" && focused === current ? "o" : event.key;
  const control = /^[ynox]$/.test(key) && ($(`.actions [data-key=${key}]`) ?? (current && $(`[data-key=${key}]`, current)));
  if (key === "j" || key === "k") cards[Math.max(0, cards.indexOf(current) + (key === "j" ? 1 : -1))]?.focus();
  else if (key === "/") $("[type=search]")?.focus();
  else if (key === "Escape") location.hash = "#/";
  else if (key === "u" && !event.repeat) guarded(undoLast)();
  else if (control && !event.repeat) control.click();
  else return;
  event.preventDefault();
}

if (source.isLive) {
  $("#moderator").value = localStorage.moderator ?? "";
  $("#moderator").addEventListener("input", (event) => (localStorage.moderator = event.target.value));
}
addEventListener("keydown", onKey);
addEventListener("hashchange", route);
route();
