// The parts that several pages show: posts, marked text, and the cards of cases and of passed posts.

const KINDS = ["stolen", "wave", "mismatch", "spam", "generated", "translated"];
const card = (kind, properties, ...children) =>
  h(KINDS.includes(kind) ? `article.card.${kind}` : "article.card", { tabindex: -1, ...properties }, children);
const caseAddress = (id) => `#/case/${encodeURIComponent(id)}`;
const tag = (text) => h("span.tag", null, text);

function whoOf(found, accounts = found.accounts) {
  if (accounts.length > 1) return `${number(accounts.length)} accounts`;
  return isolated(accounts[0] === found.alert.account ? (found.alert.name ?? accounts[0]) : accounts[0]);
}

function firstNames({ names, accounts }) {
  const more = accounts.length - names.length;
  return [joined(names.map(isolated), ", "), more && ` and ${number(more)} more`];
}

function accountLink(account, text = account) {
  return source.isLive ? h("a", { href: `#/account/${encodeURIComponent(account)}` }, isolated(text)) : isolated(text);
}

function postFacts(post, id) {
  const channel = post.channel_name ?? post.channel;
  return [
    channel && ["in ", isolated(channel)],
    dateText(post.ts),
    id && ["post ", isolated(id)],
    post.attachments && plural(post.attachments, "attachment"),
    /^https?:\/\//i.test(post.url ?? "") && h("a", { href: post.url, target: "_blank", rel: "noreferrer noopener" }, "See the post"),
  ];
}

// Marks count code points, and may overlap.
function markedText(alert) {
  const letters = [...alert.excerpt];
  const marks = alert.reasons.flatMap((reason) => reason.marks ?? []);
  const edges = [...new Set([0, letters.length, ...marks.flat()])].sort((a, b) => a - b);
  const pieces = edges.slice(1).map((end, n) => {
    const text = letters.slice(edges[n], end).join("");
    return marks.some(([low, high]) => low <= edges[n] && edges[n] < high) ? h("mark", null, text) : text;
  });
  return alert.excerpt && h("blockquote", { dir: "auto" }, pieces);
}

const quoted = (post) => h("blockquote", null, h("div", { dir: "auto" }, post.text), h("span.soft", null, joined(postFacts(post))));

// The alerted post, after up to `count - 1` others that the alert rests on, and beside the account's earlier ones.
function evidence(alert, count = Infinity) {
  const { earlier = [], latest = [] } = alert.evidence;
  const others = alert.excerpt ? latest.slice(0, -1) : latest; // which end with the alerted post, unless it is deleted
  if (!earlier.length && !others.length) return markedText(alert);
  const side = (title, posts) => posts.some(Boolean) && h("div", null, h("h3", null, title), posts.filter(Boolean).slice(-count));
  return h("div.sides", null, side("Earlier", earlier.map(quoted)), side("Latest", [...others.map(quoted), markedText(alert)]));
}

function caseFacts(found) {
  const flagged = found.flagged_posts > 1 && `${number(found.flagged_posts)} flagged posts`;
  return joined([flagged, `score ${scoreText(found.alert.score)}`, ...postFacts(found.alert)]);
}

function caseTags(found) {
  const decision = found.label === null ? "Decided both ways" : `Decided: ${answerText(found.detector, found.label)}`;
  return [found.shadow && tag("Shadow"), found.status === "decided" && tag(decision)];
}

const caseTitle = (found) => [h("span.kind", null, found.title), " ", whoOf(found)];

// `decided` is given the card and the case as it then is. Without it, the card has no buttons.
function caseCard(found, decided) {
  const answer = async (label) => decided(node, await decideCase(found, label, { only_open: found.status === "open" }));
  const reopen = h("button", { click: () => alone(() => answer(null)) }, "Reopen");
  const node = card(
    found.kind,
    { "data-id": found.id, "aria-labelledby": `title-${found.id}` },
    h("div.row", null, h("h2", { id: `title-${found.id}` }, h("a", { href: caseAddress(found.id) }, caseTitle(found))), caseTags(found)),
    h("p.why", null, found.why, found.accounts.length > 1 && [" ", h("span.soft", null, firstNames(found))]),
    evidence(found.alert, 2),
    h(
      "div.row",
      null,
      h("span.soft.grow", null, caseFacts(found)),
      h("a", { href: caseAddress(found.id), "data-key": "o" }, "Open the case"),
      decided && (found.status === "open" ? answerButtons(found.detector, answer) : reopen),
    ),
  );
  return node;
}

function suggestionCard({ detector, account, name, score, post }) {
  const answer = async (label) => {
    await labelPost(detector, account, post, label);
    if (node.matches(":only-child")) await route(); // for the next few
    else dismiss(node);
  };
  const node = card(
    detector,
    null,
    h("h2", null, h("span.kind", null, `${answerText(detector, true)}?`), " ", accountLink(account, name ?? account)),
    h("blockquote", { dir: "auto" }, post.text),
    h("div.row", null, h("span.soft.grow", null, joined([`score ${scoreText(score)}`, ...postFacts(post)])), answerButtons(detector, answer)),
  );
  return node;
}

function keyHelp(...more) {
  const keys = [["j", "next"], ["k", "previous"], ["y", "yes"], ["n", "no"], ["u", "undo"], ...more];
  return h("p.soft.keys", null, joined(keys.map(([key, does]) => [h("kbd", null, key), ` ${does}`]), "\u2003"));
}
