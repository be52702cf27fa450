// The page's data, from a scan's report. Decisions gather here until they are downloaded.

function reportSource(report) {
  const changes = new Map();
  const button = $("#download");
  let isSaved = true;
  const detailOf = (id) => report.cases.find((detail) => detail.case.id === id);
  const keyOf = (record) => JSON.stringify([record.account, record.detector, record.post_id]);
  const labelled = report.cases.flatMap((whole) => whole.members).filter((member) => member.label !== null);
  // The posts whose labels the monitor may hold: it gave them to this report, or they have been downloaded.
  const known = new Set(labelled.map(({ alert }) => keyOf({ ...alert, post_id: alert.post_id ?? alert.id })));

  function feedback(record) {
    const key = keyOf(record);
    // What is taken back before a download need not be withdrawn, which could undo someone else's label.
    if (record.label === null && !known.has(key)) changes.delete(key);
    else changes.set(key, record);
    isSaved = !changes.size;
    button.hidden = !changes.size;
    button.textContent = `Download ${plural(changes.size, "decision")}`;
  }

  function decide(id, { label, moderator, note, accounts, alerts, only_open }) {
    const { case: found, members } = detailOf(id);
    const [named, listed] = [accounts && new Set(accounts), alerts && new Set(alerts)];
    const chosen = members.filter(
      (m) => (!named || named.has(m.alert.account)) && (!listed || listed.has(m.alert.id)) && !(only_open && m.label !== null),
    );
    const previous = chosen.map(({ alert, label, moderator, note }) => ({ alert: alert.id, label, moderator, note }));
    for (const member of chosen) {
      const { account, detector, post_id, id, excerpt } = member.alert;
      Object.assign(member, { label, moderator, note });
      feedback({ ...feedbackRecord(detector, account, post_id ?? id, excerpt, label), moderator, note });
    }
    const labels = new Set(members.map((member) => member.label));
    Object.assign(found, { status: labels.has(null) ? "open" : "decided", label: labels.size === 1 ? [...labels][0] : null });
    return { case: found, previous };
  }

  function queue(status, q, offset) {
    const words = q.toLowerCase().split(/\s+/).filter(Boolean);
    const holdsAll = ({ alert: a }) => {
      const fields = [a.account, a.name, a.post_id, a.channel, a.channel_name, a.case, a.excerpt, ...a.reasons.map((r) => r.text)];
      return words.every((word) => fields.some((field) => field?.toLowerCase().includes(word)));
    };
    const found = report.cases.filter((d) => [d.case.status, "all"].includes(status) && d.members.some(holdsAll));
    return { cases: found.slice(offset, offset + 50).map((d) => d.case), total: found.length, next_offset: after(offset + 50, found) };
  }

  function detail(id, offset) {
    const found = detailOf(id);
    if (!found) throw new Error("This report holds no such case.");
    const isRelated = (other) => other.id !== id && other.accounts.includes(found.case.alert.account);
    const related = found.case.kind === "wave" ? [] : report.cases.map((whole) => whole.case).filter(isRelated);
    return { case: found.case, related, members: found.members.slice(offset, offset + 100), next_offset: after(offset + 100, found.members) };
  }

  const after = (offset, list) => (offset < list.length ? offset : null);
  const isUnlabelled = ({ account, detector, post }) => changes.get(keyOf({ account, detector, post_id: post.id }))?.label == null;

  button.addEventListener("click", () => {
    save("decisions.jsonl", [...changes.values()].map((record) => `${JSON.stringify(record)}\n`).join(""));
    for (const key of changes.keys()) known.add(key);
    isSaved = true;
    toast("Saved. Give decisions.jsonl to streamstylo scan or send, after the export.");
  });
  addEventListener("beforeunload", (event) => isSaved || event.preventDefault());
  const suggestions = () => ({ posts: report.suggestions.posts.filter(isUnlabelled) });
  return { isLive: false, report, queue, detail, decide, feedback, suggestions, tuning: () => report.tuning };
}

const ABSTENTIONS = {
  too_short: "too short",
  no_history: "with too little history",
  unsupported_language: "in a language that it does not know",
  not_authored: "not the account's own words",
  off: "while it was off",
  failed: "on which it failed",
};

function scanSummary({ scan, left_out }) {
  const sentences = [
    `Scanned ${plural(scan.posts, "post")} of ${scan.files.join(", ")}.`,
    !scan.finished && "The scan was stopped before the end.",
    scan.repeats && `${number(scan.repeats)} of them had been scanned before, and counted for nothing.`,
    scan.rejected && `${plural(scan.rejected, "record")} could not be read.`,
    scan.abstentions.spam?.unsupported_language &&
      `Spam wording was not understood in ${plural(scan.abstentions.spam.unsupported_language, "post")}, for their language.`,
    left_out && `${plural(left_out, "lesser case")} did not fit in this file.`,
  ];
  return h("p.soft", null, joined(sentences, " "));
}
