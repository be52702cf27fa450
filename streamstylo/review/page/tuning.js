// What other thresholds would do.

async function tuningPage() {
  const { detectors } = await source.tuning();
  show(
    "Tuning",
    h("p", null, "Alerts are worked out again from the stored scores, with the cool-downs. Precision is measured on your decisions."),
    detectors.map(tuningCard),
  );
}

function tuningCard({ detector, mode, threshold, days, trials }) {
  const highest = Math.max(1, ...trials.map((trial) => trial.alerts));
  // A root keeps the few alerts of high thresholds in sight beside the many of low ones.
  const bars = trials.map((trial, x) => {
    const height = Math.sqrt(trial.alerts / highest);
    return h("rect", { x, y: 1 - height, width: 0.85, height });
  });
  const estimate = h("p.estimate", { role: "status" });
  const setting = h("pre");

  function choose(trial) {
    const work = days ? `${plural(trial.alerts_a_day, "alert")} a day, over ${plural(days, "day")}` : `${plural(trial.alerts, "alert")} in all`;
    const decided = trial.right + trial.wrong;
    const precision = decided ? `Precision ${Math.round(100 * trial.precision)}%, on ${plural(decided, "decided post")}.` : "No decided post scores this high.";
    const missed = trial.missed && ` It would miss ${plural(trial.missed, "post")} that you confirmed.`;
    fill(estimate, h("b", null, `At ${trial.threshold}: ${work}.`), " ", precision, missed);
    const place = trials.findIndex((other) => other.threshold >= trial.threshold);
    slider.value = place < 0 ? trials.length - 1 : place;
    slider.setAttribute("aria-valuetext", trial.threshold);
    exact.value = trial.threshold;
    bars.forEach((bar, n) => bar.classList.toggle("flagged", n === Number(slider.value)));
    setting.hidden = trial.threshold === threshold;
    setting.textContent = `[detectors.${detector}]\nthreshold = ${trial.threshold}`;
  }

  async function chooseExact() {
    if (!exact.reportValidity()) return;
    const wanted = Number(exact.value);
    const tried = (await source.tuning(wanted)).detectors.find((one) => one.detector === detector).trials;
    choose(tried.find((trial) => trial.threshold >= wanted) ?? tried.at(-1));
  }

  const slider = h("input", { type: "range", max: trials.length - 1, "aria-label": `${detector} threshold`, input: () => choose(trials[slider.value]) });
  const exact = h("input", { type: "number", min: trials[0].threshold, max: 1, step: "any", required: true, "aria-label": `${detector} threshold, as a number`, change: chooseExact });
  const causes = Object.entries(source.report?.scan.abstentions[detector] ?? {});
  choose(trials.find((trial) => trial.threshold === threshold));
  return card(
    detector,
    null,
    h("div.row", null, h("h2.kind", null, detector), h("span.soft", null, `${mode}, at ${threshold}`)),
    h("svg", { viewBox: `0 0 ${trials.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, bars),
    h("div.row", null, slider),
    h("div.row", null, exact, h("div.grow", null, estimate)),
    setting,
    causes.length && h("p.soft", null, "Posts not judged: ", joined(causes.map(([cause, count]) => `${number(count)} ${ABSTENTIONS[cause] ?? cause}`), "; "), "."),
  );
}
