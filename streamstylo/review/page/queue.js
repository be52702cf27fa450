// The queue of cases, and the passed posts that are worth a label.

const DECISIONS_BEFORE_OFFER = 3;
const POLL_MILLISECONDS = 10_000;
const filter = { status: "open", q: "" };
const bookmark = { id: null, place: 0 }; // the card that was last read, to which the queue returns

async function queuePage() {
  const list = h("div", { focusin: (event) => markPlace(event.target.closest(".card")) });
  const notices = h("div");
  const more = h("button", { hidden: true, click: () => load(nextOffset) }, "Show more");
  let total = 0;
  let nextOffset = 0;
  let latestLoad;
  const shownIds = () => [...list.children].map((node) => node.dataset.id);
  const markPlace = (node) => Object.assign(bookmark, { id: node.dataset.id, place: shownIds().indexOf(node.dataset.id) });

  function heading() {
    const kind = filter.status === "all" ? "case" : `${filter.status} case`;
    return `${total ? plural(total, kind) : `No ${kind}s`}${filter.q ? " found" : ""}`;
  }

  async function load(offset = 0) {
    const ticket = (latestLoad = {});
    const page = await source.queue(filter.status, filter.q, offset);
    if (ticket !== latestLoad) return;
    const shown = new Set(offset ? shownIds() : []);
    const cards = page.cases.filter((found) => !shown.has(found.id)).map((found) => caseCard(found, decided));
    offset ? list.append(...cards) : list.replaceChildren(...cards);
    nextOffset = page.next_offset;
    more.hidden = nextOffset === null;
    if (offset) {
      cards[0]?.focus();
      if (page.total !== total) announceChange();
      return;
    }
    total = page.total;
    $(".fresh", notices)?.remove();
    if (list.isConnected) retitle(heading());
  }

  async function decided(node, found) {
    if (!node.isConnected) return;
    nextOffset &&= nextOffset - 1; // the cases behind it may have moved up
    if (found && [found.status, "all"].includes(filter.status)) {
      const next = node.nextElementSibling;
      const renewed = caseCard(found, decided);
      node.replaceWith(renewed);
      (next ?? renewed).focus();
    } else {
      dismiss(node);
      total -= 1;
      retitle(heading());
      if (total && !list.children.length) await load().then(() => list.firstChild?.focus());
    }
    if (undoSteps.length === DECISIONS_BEFORE_OFFER || !total) guarded(offer)();
  }

  async function offer() {
    const { posts } = await source.suggestions();
    if (!posts.length || $(".offer", notices)) return;
    const link = h("a", { href: "#/passed" }, `Label ${plural(posts.length, "post")} that passed`);
    notices.append(h("p.notice.offer", null, "Alerts alone never show what is missed. ", link));
  }

  // New cases must not move the card that is being read, so they wait for a click.
  async function watch() {
    if (!list.isConnected) return;
    setTimeout(watch, POLL_MILLISECONDS);
    const page = document.hidden || filter.q ? null : await source.queue(filter.status, "", 0).catch(() => null);
    if (!page || isBusy) return;
    const shown = shownIds();
    const hasNew = filter.status === "open" && page.cases.slice(0, shown.length).some((found) => !shown.includes(found.id));
    if (hasNew || page.total !== total) total ? announceChange() : guarded(() => load())();
  }

  function announceChange() {
    const button = h("button", { click: () => load().then(() => list.firstChild?.focus()) }, "Show it");
    if (!$(".fresh", notices)) notices.append(h("p.notice.fresh", null, "The queue has changed. ", button));
  }

  const refilter = (name) => (event) => {
    filter[name] = event.target.value;
    Object.assign(bookmark, { id: null, place: 0 });
    return load();
  };
  const choices = ["open", "decided", "all"].map((value) => h("option", { value, selected: value === filter.status }, value));
  const search = { type: "search", value: filter.q, maxlength: 200, placeholder: "Search names, text, ids and reasons" };
  await load();
  while (nextOffset && list.children.length <= bookmark.place) await load(nextOffset);
  show(
    heading(),
    !source.isLive && scanSummary(source.report),
    h(
      "div.row",
      null,
      h("input.grow", { ...search, "aria-label": "Search", input: refilter("q") }),
      h("select", { "aria-label": "Status", change: refilter("status") }, choices),
    ),
    keyHelp(["o", "open"], ["/", "search"]),
    notices,
    list,
    more,
  );
  const resumed = list.children[shownIds().indexOf(bookmark.id)] ?? list.children[bookmark.place] ?? list.lastChild;
  resumed?.focus({ preventScroll: resumed === list.firstChild });
  if (undoSteps.length >= DECISIONS_BEFORE_OFFER) guarded(offer)();
  if (source.isLive) setTimeout(watch, POLL_MILLISECONDS);
}

async function passedPage() {
  const cards = (await source.suggestions()).posts.map(suggestionCard);
  const sentence = cards.length ? "These came nearest to an alert. A label on them teaches the models most." : "No post has come near an alert lately.";
  show("Posts that passed", h("p", null, sentence), cards.length && keyHelp(), h("div", null, cards));
  cards[0]?.focus({ preventScroll: true });
}
