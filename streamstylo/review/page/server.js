// The page's data, from a review server.

function serverSource() {
  async function call(path, body) {
    const answer = await fetch(`v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${localStorage.token ?? ""}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
    });
    const data = await answer.json().catch(() => ({ error: `The server answered ${answer.status}.` }));
    if (!answer.ok) throw Object.assign(new Error(data.error), { status: answer.status });
    return data;
  }
  return {
    isLive: true,
    queue: (status, q, offset) => call(`cases?${new URLSearchParams({ status, q, offset })}`),
    detail: (id, offset) => call(`cases/${encodeURIComponent(id)}?offset=${offset}`),
    decide: (id, decision) => call(`cases/${encodeURIComponent(id)}/decision`, decision),
    feedback: (record) => call("events", [record]),
    suggestions: () => call("suggestions"),
    tuning: (threshold = 0.5) => call(`tuning?threshold=${threshold}`),
    // The server trims the space, which keeps a browser from reading the name ".." as a step in the path.
    account: (name) => call(`accounts/${encodeURIComponent(`${name} `)}`),
    erase: (account) => call("events", [{ streamstylo: 1, type: "erase", account }]),
  };
}

function askForToken() {
  const field = h("input.grow", { type: "password", autocomplete: "current-password", required: true, pattern: "\\s*[!-~]+\\s*", "aria-label": "Token" });
  const submit = (event) => {
    event.preventDefault();
    localStorage.token = field.value.trim();
    return route();
  };
  show(
    "Sign in",
    h("p", null, localStorage.token && "The server did not take that token. ", "It printed its token at its first start."),
    h("form.row", { submit }, field, h("button", null, "Sign in")),
  );
  field.focus();
}
