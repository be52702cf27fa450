// All that is held on one account, with its export and its erasure.

async function accountPage(name) {
  const record = await source.account(name);

  const exportRecord = () => save("account.json", JSON.stringify(record, null, 2));

  async function erase() {
    if (!confirm(`Erase all that is held on ${visible(name)}? This cannot be undone.`)) return;
    await source.erase(name);
    undoSteps.length = 0; // which could name the account again
    location.hash = "#/";
    toast(h("span", null, "Erased ", isolated(name), "."));
  }

  function postCard(post, place) {
    const scores = Object.entries(post.scores).map(([detector, score]) => {
      const text = `${detector} ${scoreText(score ?? 0)}`;
      return post.flagged.includes(detector) ? tag(`${text}, flagged`) : h("span.soft", null, text);
    });
    const isLabelled = record.labels.some((label) => label.detector === "spam" && label.post_id === post.id);
    const labelAsSpam = async () => {
      await labelPost("spam", record.account, post, true);
      await route();
      document.querySelectorAll(".card")[place]?.focus();
    };
    const missed = post.id && !post.flagged.length && !isLabelled;
    return card(
      post.flagged[0],
      null,
      h("blockquote", { dir: "auto" }, post.text ?? h("span.soft", null, "Deleted or edited since.")),
      h(
        "div.row",
        null,
        h("span.soft.grow", null, joined(postFacts(post, post.id))),
        scores,
        missed && h("button", { click: () => alone(labelAsSpam) }, "Missed spam"),
      ),
    );
  }

  const alertLine = (alert) =>
    h("li", null, h("a", { href: caseAddress(alert.case) }, alert.detector), " ", joined([scoreText(alert.score), dateText(alert.ts), alert.shadow && "shadow", alert.reasons[0]?.text]));
  const labelLine = ({ detector, label, post_id, taken, moderator, note }) =>
    h("li", null, joined([h("b", null, answerText(detector, label)), ["post ", isolated(post_id)], dateText(taken), moderator && ["by ", isolated(moderator)], note && isolated(note)]));
  const section = (title, lines) => [h("h2", null, title), lines.length ? h("ul", null, lines) : h("p.soft", null, "None.")];

  show(
    isolated(record.name ?? record.account),
    h(
      "div.row",
      null,
      h("span.soft.grow", null, joined([record.name && isolated(record.account), `${plural(record.posts_seen, "post")} seen`, record.languages.join(", ")])),
      h("div.row", null, h("button", { click: exportRecord }, "Export"), h("button", { click: erase }, "Erase")),
    ),
    section("Alerts", record.alerts.map(alertLine)),
    section("Decisions", record.labels.map(labelLine)),
    h("h2", null, `${plural(record.posts.length, "post")} held, latest first`),
    h("div", null, record.posts.toReversed().map(postCard)),
  );
}
