// One case: all its alerts, each with the account's earlier posts, and the decision on all or some accounts.

async function casePage(id) {
  const detail = await source.detail(id, 0);
  const found = detail.case;
  const isShared = found.accounts.length > 1;
  const chosen = new Set(found.accounts);
  const members = [];
  const list = h("div");
  const count = h("span.soft", { role: "status" });
  const note = h("input.grow", { "aria-label": "Note", placeholder: "Note (optional)", maxlength: 2000 });
  const more = h("button", { click: () => alone(async () => add(await source.detail(id, members.length))) }, "Show more");

  function choose(accounts, isChosen) {
    for (const account of accounts) isChosen ? chosen.add(account) : chosen.delete(account);
    for (const box of list.querySelectorAll("[type=checkbox]")) box.checked = chosen.has(box.value);
    Object.assign(every, { checked: chosen.size > 0, indeterminate: chosen.size > 0 && chosen.size < found.accounts.length });
    count.textContent = `${number(chosen.size)} of ${number(found.accounts.length)} chosen`;
  }

  function memberCard({ alert, earlier, deleted, label, moderator, note }, place) {
    const name = alert.name ?? alert.account;
    const change = (event) => choose([alert.account], event.target.checked);
    const box = { type: "checkbox", value: alert.account, "data-key": "x", "aria-label": `Choose ${visible(name)}`, change };
    const history = earlier.length
      ? h("details", { open: !isShared }, h("summary", null, `${plural(earlier.length, "earlier post")} of this account`), earlier.map(quoted))
      : !alert.evidence.earlier && !alert.evidence.latest && h("p.soft", null, "No earlier post of this account is held.");
    const reasons = h("ul", null, alert.reasons.map((reason) => h("li", null, reason.text)));
    return card(
      found.kind,
      null,
      h(
        "div.row",
        null,
        isShared && h("input", box),
        h("h2", null, accountLink(alert.account, name)),
        alert.name && h("span.soft", null, isolated(alert.account)),
        isShared && alert.reasons.some((reason) => reason.feature === "stolen") && tag("Looks stolen"),
        label !== null && tag(`Decided: ${answerText(alert.detector, label)}`),
        label !== null && h("span.soft", null, joined([moderator && ["by ", isolated(moderator)], note && isolated(note)])),
      ),
      deleted && h("p.soft", null, "The post has been deleted."),
      evidence(alert),
      h("p.soft", null, joined([`score ${scoreText(alert.score)}`, ...postFacts(alert, alert.post_id)])),
      // A wave's reasons are much the same for each member.
      alert.reasons.length && (isShared && place ? h("details", null, h("summary", null, "Reasons"), reasons) : reasons),
      history,
    );
  }

  function add(page) {
    const first = members.length;
    members.push(...page.members);
    list.append(...page.members.map((member, n) => memberCard(member, first + n)));
    if (first) list.children[first]?.focus();
    more.hidden = page.next_offset === null;
    choose([], true);
  }

  async function answer(label) {
    if (!chosen.size) return toast("Choose at least one account.");
    const isWhole = chosen.size === found.accounts.length;
    // Deciding the rest of a case must not overturn the exceptions that were made first. Choosing only those does.
    const isDecided = (account) => {
      const own = members.filter((member) => member.alert.account === account);
      return own.length && own.every((member) => member.label !== null);
    };
    const only_open = found.status === "open" && (isWhole || ![...chosen].every(isDecided));
    const now = await decideCase(found, label, { accounts: isWhole ? undefined : [...chosen], only_open, note: note.value || undefined });
    if (now?.status === "open") await route();
    else location.hash = "#/";
  }

  const every = h("input", { type: "checkbox", change: (event) => choose(found.accounts, event.target.checked) });
  add(detail);
  show(
    h(`span.${KINDS.includes(found.kind) ? found.kind : "other"}`, null, caseTitle(found)),
    h("p.why", null, found.why),
    h("p.row", null, caseTags(found), h("span.soft", null, `${plural(found.alerts, "alert")} on ${plural(found.flagged_posts, "flagged post")}`)),
    h(
      "div.row.actions",
      null,
      isShared && [h("label.row", null, every, "All"), count],
      note,
      answerButtons(found.detector, answer),
      found.status === "decided" && h("button", { click: () => alone(() => answer(null)) }, "Reopen"),
    ),
    keyHelp(...(isShared ? [["x", "choose"]] : []), ["Esc", "back"]),
    list,
    more,
    detail.related.length && [h("h2", null, "Other cases of this account"), detail.related.map((other) => caseCard(other))],
  );
}
