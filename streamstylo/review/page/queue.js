// The queue of cases, and the passed posts that are worth a label.

const DECISIONS_BEFORE_OFFER = 3;
const POLL_MILLISECONDS = 10_000;
const filter = { status: "open", q: "" };

async function queuePage() {
  const list = h("div");
  const notices = h("div");
  const more = h("button", { hidden: true, click: () => load(list.children.length) }, "Show more");
  let total = 0;
  let latestLoad;

  function heading() {
    const kind = filter.status === "all" ? "case" : `${filter.status} case`;
    return `${total ? plural(total, kind) : `No ${kind}s`}${filter.q ? " found" : ""}`;
  }

  async function load(offset = 0) {
    const ticket = (latestLoad = {});
    const page = await source.queue(filter.status, filter.q, offset);
    if (ticket !== latestLoad) return;
    const shown = new Set(offset ? [...list.children].map((node) => node.dataset.id) : []);
    const cards = page.cases.filter((found) => !shown.has(found.id)).map((found) => caseCard(found, decided));
    offset ? list.append(...cards) : list.replaceChildren(...cards);
    if (offset) cards[0]?.focus();
    total = page.total;
    more.hidden = page.next_offset === null;
    $(".fresh", notices)?.remove();
    if (list.isConnected) retitle(heading());
  }

  async function decided(node, found) {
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
    if (!page || page.total === total || isBusy || $(".fresh", notices)) return;
    if (!total) return guarded(() => load())();
    notices.append(h("p.notice.fresh", null, "The queue has changed. ", h("button", { click: () => load() }, "Show it")));
  }

  const refilter = (name) => (event) => {
    filter[name] = event.target.value;
    return load();
  };
  const choices = ["open", "decided", "all"].map((value) => h("option", { value, selected: value === filter.status }, value));
  const search = { type: "search", value: filter.q, maxlength: 200, placeholder: "Search names, text, ids and reasons" };
  await load();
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
  list.firstChild?.focus({ preventScroll: true });
  if (undoSteps.length >= DECISIONS_BEFORE_OFFER) guarded(offer)();
  if (source.isLive) setTimeout(watch, POLL_MILLISECONDS);
}

async function passedPage() {
  const cards = (await source.suggestions()).posts.map(suggestionCard);
  const sentence = cards.length ? "These came nearest to an alert. A label on them teaches the models most." : "No post has come near an alert lately.";
  show("Posts that passed", h("p", null, sentence), cards.length && keyHelp(), h("div", null, cards));
  cards[0]?.focus({ preventScroll: true });
}
