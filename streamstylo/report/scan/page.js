
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { timeline, detectors } = data;

const DAY = 86400;
const PAGE = 20;
const KINDS = new Map([
  ["spam", ["Spam", "Adverts, scams and campaigns"]],
  ["generated", ["Machine-generated", "Reads like a language model"]],
  ["translated", ["Machine-translated", "Reads like a translation program"]],
  ["mismatch", ["Changed writer", "Unlike the account's earlier posts"]],
]);
const CAUSES = {
  too_short: "too short", no_history: "without enough history", unsupported_language: "in other languages",
  not_authored: "not the account's own words", off: "with the detector off",
};

const title = (name) => KINDS.get(name)?.[0] ?? name;
const tinted = (name, more = {}) => ({ style: `--colour: var(--${KINDS.has(name) ? name : "other"})`, ...more });
const sum = (values) => values.reduce((total, value) => total + value, 0);
const number = (value) => value.toLocaleString("en", value < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });
const noun = (value, word) => word + (number(value) === "1" ? "" : "s");
const plural = (value, word) => `${number(value)} ${noun(value, word)}`;
const percent = (part, whole) => `${number((100 * part) / (whole || 1))}%`;

const DATE = { day: "numeric", month: "short" };
const FULL_DATE = { ...DATE, year: "numeric" };
const TIME = { hour: "2-digit", minute: "2-digit" };
const when = (seconds, parts) => new Date(seconds * 1000).toLocaleString("en-GB", { timeZone: "UTC", ...parts });
const days = (timeline.last - timeline.first) / DAY;
const axisDate = days > 300 ? { month: "short", year: "numeric" } : days > 1 ? DATE : TIME;

// Less than a day of posts says little about a day's work.
const daily = timeline.dated && days >= 1;
const rate = (alerts) => (daily ? alerts / days : (1000 * alerts) / (data.posts || 1));
const RATE = daily ? "a day" : "per 1,000 posts";
const alertCount = sum(detectors.map((detector) => detector.alerts));

function showHeader() {
  byId("headline").textContent = alertCount
    ? `${plural(alertCount, "alert")} on ${number(data.alertedAccounts)} of ${plural(data.accounts, "account")}`
    : data.repeats && !data.posts ? `Nothing new: ${plural(data.repeats, "repeat")}`
    : `No alerts on ${plural(data.accounts, "account")}`;
  const files = data.files.length > 3 ? plural(data.files.length, "file") : data.files.join(", ");
  const dates = new Set(timeline.dated ? [timeline.first, timeline.last].map((time) => when(time, FULL_DATE)) : []);
  byId("scope").textContent = [
    `${plural(data.posts, "post")} from ${files}`, [...dates].join(" to "),
    alertCount && `${plural(rate(alertCount), "alert")} ${RATE}`,
  ].filter(Boolean).join(" · ");
  const caveats = [
    !data.finished && "The scan stopped before the end of its input.",
    data.repeats && `Left out: ${plural(data.repeats, "post")} seen before, here or in an earlier scan, and any alerts raised then.`,
    data.rejected && `${plural(data.rejected, "record")} could not be read; the scan named the line and cause of each.`,
  ].filter(Boolean);
  Object.assign(byId("caveats"), { textContent: caveats.join(" "), hidden: !caveats.length });
  byId("build").textContent = `streamstylo ${data.version} · model ${data.model} · depth ${data.depth} · times in UTC`;
}

function totalCard({ name, alerts, accounts, mode }) {
  const note = mode !== "live" ? `alerts: mode is ${mode}`
    : `${noun(alerts, "alert")}${alerts ? ` on ${plural(accounts, "account")}` : ""}`;
  return html("div", tinted(name, { class: "card" }),
    html("h3", {}, title(name)),
    html("p", { class: "figure" }, number(alerts), html("span", {}, note)),
    html("p", { class: "small" }, KINDS.get(name)?.[1] ?? "A plug-in detector"));
}

function showTimeline() {
  const { dated, start, step, posts } = timeline;
  const [size, unit] = dated
    ? [[DAY, "day"], [3600, "hour"], [60, "minute"], [1, "second"]].find(([seconds]) => step >= seconds) : [1, "post"];
  byId("timeline-note").textContent =
    `Each bar is ${plural(step / size, unit)}.${dated ? "" : " Too few posts have dates, so they stand in file order."}`;
  const place = (index, parts) => (dated ? when(start + index * step, parts) : `post ${number(start + index * step)}`);
  const labels = posts.map((_, index) => [(index + (step >= DAY ? 0.5 : 0)) / posts.length, place(index, axisDate)])
    .filter(([, text], index, all) => text !== all[index - 1]?.[1]);
  const lane = (name, values, word, last) => {
    const tip = (index) => `${plural(values[index], word)} from ${place(index, { ...FULL_DATE, ...TIME })}`;
    return [html("h3", {}, name), chart({
      name: `${name} over time`, height: last ? 68 : 54, scale: linearScale(Math.max(...values)),
      labels: last ? labels : [], marks: (frame) => bars(frame, values, tip, () => last),
    })];
  };
  byId("timeline").append(
    ...detectors.map(({ name, overTime }) =>
      html("div", tinted(name, { class: "lane" }), lane(title(name), overTime, "alert", false))),
    html("div", { class: "lane" }, lane("All posts", posts, "post", true)));
}

const chosen = new Map();

function showSettings() {
  const tables = detectors.filter(({ name, threshold }) => (chosen.get(name) ?? threshold) !== threshold)
    .map(({ name }) => `[detectors.${name}]\nthreshold = ${chosen.get(name)}`);
  const textContent = `# To use these thresholds, put this in the file given to --config.\n${tables.join("\n\n")}`;
  Object.assign(byId("settings"), { textContent, hidden: !tables.length });
}

function tuningCard({ name, threshold, thresholds, histogram, abstentions }) {
  const slider = html("input", { type: "range", max: thresholds.length - 1, "aria-label": `${title(name)} threshold` });
  slider.value = thresholds.findIndex((trial) => trial.threshold === threshold);
  const trial = () => thresholds[slider.value];
  const labels = [[0, "0"], [0.5, "0.5"], [1, "1"]];
  const edge = (index) => index / histogram.length;
  const tip = (index) => `${plural(histogram[index], "post")} from ${edge(index)} to ${edge(index + 1)}`;
  const scores = chart({
    name: `${title(name)} scores`, height: 110, labels, scale: logScale(Math.max(...histogram)),
    marks: (frame) => bars(frame, histogram, tip, (index) => edge(index + 1) <= trial().threshold),
  });
  const work = chart({
    name: `${title(name)} alerts at each threshold`, height: 100, labels,
    scale: logScale(rate(Math.max(...thresholds.map(({ alerts }) => alerts))), rate(1)),
    marks: ({ x, y }) => {
      const points = thresholds.map((each) => [x(each.threshold), y(rate(each.alerts))]);
      return [curve(points), circle(points[slider.value], "ring")];
    },
  });
  const estimate = html("p", { class: "estimate" });
  slider.oninput = () => {
    const { alerts, accounts, threshold: tried } = trial();
    estimate.replaceChildren(`At ${tried}: `, html("b", {}, `${plural(rate(alerts), "alert")} ${RATE}`),
      html("br", {}), `${number(alerts)} in all, on ${percent(accounts, data.accounts)} of accounts`);
    chosen.set(name, tried);
    if (slider.isConnected) for (const redraw of [scores.draw, work.draw, showSettings]) redraw();
  };
  slider.oninput();
  const causes = abstentions.map(([cause, count]) => `${percent(count, data.posts)} ${CAUSES[cause] ?? cause}`);
  return html("div", tinted(name, { class: "card" }),
    html("h3", {}, title(name)),
    html("p", { class: "caption" }, "Posts by score"), scores,
    html("p", { class: "caption" }, `Alerts ${RATE}, by threshold`), work, slider, estimate,
    html("p", { class: "small" }, causes.length ? `Posts not judged: ${causes.join(", ")}.` : "Every post was judged."));
}

function accountLink(account) {
  const button = html("button", { class: "link", title: "Show this account's alerts" }, html("bdi", {}, account));
  button.onclick = () => {
    byId("detector").value = byId("search").value = "";
    filterAlerts(account);
    byId("alert-section").scrollIntoView();
  };
  return button;
}

function showRanking() {
  const { ranking, flaggedAccounts } = data;
  byId("ranking").hidden = !ranking.length;
  byId("ranking-note").textContent = !ranking.length ? "No account reached a threshold."
    : "Each account's highest score, ranked by kinds of alert and then by flagged posts."
      + (flaggedAccounts > ranking.length ? ` The first ${ranking.length} of ${number(flaggedAccounts)}.` : "");
  const cell = ({ alerts, flags, peak }, index) => html("td", tinted(detectors[index].name),
    flags && html("span", { class: "small" }, `${number(flags)} flagged`),
    html("span", { class: alerts || flags ? "pill" : "small" }, peak?.toFixed(2) ?? "–"));
  byId("ranking").append(html("table", {},
    html("tr", {}, ["Account", "Posts", "Alerts"].map((text) => html("th", {}, text)),
      detectors.map(({ name }) => html("th", tinted(name), title(name)))),
    ranking.map(({ account, posts, by }) => html("tr", {},
      html("td", {}, accountLink(account)),
      [posts, sum(by.map(({ alerts }) => alerts))].map((count) => html("td", {}, number(count))),
      by.map(cell)))));
}

function historyChart({ detector, history: { scores, at, posts, span } }) {
  const { threshold } = detectors.find(({ name }) => name === detector);
  const ends = timeline.dated ? span.map((time) => when(time, span[1] - span[0] < DAY ? TIME : days > 300 ? FULL_DATE : DATE))
    : ["first", "last"];
  return chart({
    name: "The account's score, post by post", height: 104, scale: linearScale(1),
    labels: posts > 1 ? [[0, ends[0]], [1, ends[1]]] : [[0.5, "its only post"]],
    marks: ({ x, y, rule }) => {
      const points = scores.map((score, index) => score >= 0 && [x((index + 0.5) / scores.length), y(score / 100)]);
      const judged = points.filter(Boolean);
      return [rule(threshold, "threshold"), curve(judged), ...judged.map((point) => circle(point, "dot")),
        points[at] && circle(points[at], "ring")];
    },
  });
}

function alertCard(alert) {
  const { detector, reasons, evidence } = alert;
  const pieces = alert.pieces.map(([text, causes]) =>
    (causes.length ? html("mark", { title: causes.map((index) => reasons[index]).join("\n") }, text) : text));
  const light = (reason) => alert.pieces.forEach(([, causes], index) =>
    pieces[index].classList?.toggle("lit", causes.includes(reason)));
  const facts = [
    alert.channel && `in ${alert.channel}`, alert.post && `post ${alert.post}`,
    alert.ts && when(Date.parse(alert.ts) / 1000, { ...FULL_DATE, ...TIME }),
  ];
  return html("article", tinted(detector, { class: "card alert" }),
    html("div", {},
      html("header", {},
        html("span", { class: "pill" }, `${title(detector)} ${alert.score.toFixed(2)}`), accountLink(alert.account),
        facts.map((fact) => fact && html("bdi", { class: "small" }, fact))),
      html("blockquote", { dir: "auto" }, pieces),
      html("ul", {}, reasons.map((text, index) =>
        Object.assign(html("li", {}, text), { onmouseenter: () => light(index), onmouseleave: () => light(null) })))),
    html("div", {},
      html("p", { class: "caption" }, `Score over the account's ${plural(alert.history.posts, "post")}`),
      historyChart(alert),
      html("p", { class: "small" }, `Ring: this alert, from ${plural(evidence.posts, "post")} and ${plural(evidence.words, "word")}.`)));
}

let onlyAccount = null;
let matches = [];

function filterAlerts(account) {
  onlyAccount = account;
  Object.assign(byId("account"), { textContent: `Only ${account ?? ""} ×`, hidden: account === null });
  const [detector, words] = [byId("detector").value, byId("search").value.trim().toLowerCase()];
  const searched = (alert) => [alert.account, alert.channel, alert.pieces.map(([text]) => text).join("")].join("\n");
  matches = data.alerts
    .filter((alert) => (!detector || alert.detector === detector) && (account ?? alert.account) === alert.account
      && searched(alert).toLowerCase().includes(words))
    .sort(byId("order").value === "score" ? (a, b) => b.score - a.score : (a, b) => a.row - b.row);
  byId("alert-note").textContent = `${plural(matches.length, "alert")}.`
    + (matches.length ? " Point at a reason to light up its words." : "")
    + (data.alerts.length < alertCount ? ` This page holds ${number(data.alerts.length)} of the ${number(alertCount)}`
      + " raised, from the accounts most worth a look; scan --csv writes them all." : "");
  byId("alerts").replaceChildren();
  showMoreAlerts();
}

function showMoreAlerts() {
  const shown = byId("alerts").childElementCount;
  byId("alerts").append(...matches.slice(shown, shown + PAGE).map(alertCard));
  byId("more").hidden = shown + PAGE >= matches.length;
}

showHeader();
byId("totals").append(...detectors.map(totalCard));
showTimeline();
byId("tuning").append(...detectors.map(tuningCard));
showRanking();
byId("detector").append(...detectors.map(({ name }) => html("option", { value: name }, title(name))));
for (const id of ["detector", "order", "search"]) byId(id).oninput = () => filterAlerts(onlyAccount);
byId("account").onclick = () => filterAlerts(null);
byId("more").onclick = showMoreAlerts;
filterAlerts(null);
