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
  const { case: now, previous, queued } = await source.decide(found.id, { label, moderator: moderator(), ...scope });
  const who = whoOf(found, scope.accounts);
  if (!previous.length) {
    toast(h("span", null, "Already decided, and left as it was: ", who, "."));
    return now;
  }
  const what = label === null ? "Reopened" : answerText(found.detector, label);
  const waiting = queued ? " It is saved, and a worker has yet to learn it." : "";
  noteDecision([`${what}: `, who, `.${waiting}`], async () => {
    for (const [earlier, alike] of Map.groupBy(previous, ({ alert, ...decision }) => JSON.stringify(decision)))
      await source.decide(found.id, { ...JSON.parse(earlier), alerts: alike.map((one) => one.alert) });
    return found.id;
  });
  return now;
}

async function labelPost(detector, account, post, label) {
  const send = (value) => source.feedback(feedbackRecord(detector, account, post.id, post.text, value));
  await send(label);
  noteDecision(`${answerText(detector, label)}: the post is labelled.`, () => send(null));
}

const undoLast = () =>
  alone(async () => {
    if (!undoSteps.length) return toast("Nothing to undo.");
    const undo = undoSteps.pop();
    const id = await undo().catch((error) => {
      // It can be tried again, unless its alerts are gone. It would then block the earlier steps.
      if (![404, 422].includes(error.status)) undoSteps.push(undo);
      throw error;
    });
    await route();
    [...document.querySelectorAll(".card")].find((card) => card.dataset.id === id)?.focus();
    toast("Undone.");
  });

function answerButtons(detector, answer) {
  const button = (tag, label, key) =>
    h(tag, { "data-key": key, "aria-keyshortcuts": key, click: () => alone(() => answer(label)) }, answerText(detector, label));
  return h("div.row", null, button("button.yes", true, "y"), button("button", false, "n"));
}

// Focus goes on to a neighbour, so that the keys keep working.
function dismiss(card) {
  (card.nextElementSibling ?? card.previousElementSibling ?? $("h1")).focus();
  card.remove();
}
