// Makes decisions and takes them back.

const ANSWERS = {
  spam: ["Spam", "Not spam"],
  generated: ["Generated", "Written by a person"],
  translated: ["Translated", "Not translated"],
  mismatch: ["Someone else", "Same person"],
};
const answerText = (detector, label) => (ANSWERS[detector] ?? ["Right", "Wrong"])[label ? 0 : 1];
const moderator = () => $("#moderator").value.trim() || undefined;
const undoSteps = [];
let isBusy = false;

function feedbackRecord(detector, account, post_id, text, label) {
  return { streamstylo: 1, type: "feedback", detector, account, post_id, label, text: text || undefined, moderator: moderator() };
}

// One at a time, so that a key which is held down or pressed twice decides one case.
async function alone(action) {
  if (isBusy) return;
  isBusy = true;
  try {
    await action();
  } finally {
    isBusy = false;
  }
}

function noteDecision(sentence, undo) {
  undoSteps.push(undo);
  toast(h("span", null, sentence), h("button", { click: undoLast }, "Undo"));
}

async function decideCase(found, label, scope) {
  const taken = await source.decide(found.id, { label, moderator: moderator(), ...scope });
  const what = label === null ? "Reopened" : answerText(found.detector, label);
  const waiting = taken.queued ? " It is saved, and a worker has yet to learn it." : "";
  noteDecision([`${what}: `, whoOf(found, scope.accounts), `.${waiting}`], async () => {
    for (const earlier of [null, true, false]) {
      const alerts = taken.previous.filter((one) => one.label === earlier).map((one) => one.alert);
      if (alerts.length) await source.decide(found.id, { label: earlier, moderator: moderator(), alerts });
    }
    return found.id;
  });
  return taken.case;
}

async function labelPost(detector, account, post, label) {
  const send = (value) => source.feedback(feedbackRecord(detector, account, post.id, post.text, value));
  await send(label);
  noteDecision(`${answerText(detector, label)}: the post is labelled.`, () => send(null));
}

const undoLast = () =>
  alone(async () => {
    if (!undoSteps.length) return toast("Nothing to undo.");
    const id = await undoSteps.at(-1)();
    undoSteps.pop();
    await route();
    [...document.querySelectorAll(".card")].find((card) => card.dataset.id === id)?.focus();
    toast("Undone.");
  });

function answerButtons(detector, answer) {
  const button = (tag, label, key) =>
    h(tag, { "data-key": key, "aria-keyshortcuts": key, click: () => alone(() => answer(label)) }, answerText(detector, label));
  return [button("button.yes", true, "y"), button("button", false, "n")];
}

// Focus goes on to a neighbour, so that the keys keep working.
function dismiss(card) {
  (card.nextElementSibling ?? card.previousElementSibling ?? $("h1")).focus();
  card.remove();
}
