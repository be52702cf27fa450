-- Times are seconds since 1970. `received` is by the wall clock, and retention follows it.

CREATE TABLE cases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- in the order of opening, which webhooks follow
    id TEXT NOT NULL UNIQUE,
    detector TEXT NOT NULL,
    shadow INTEGER NOT NULL,
    opened REAL NOT NULL,
    -- The rest sums up its alerts.
    open INTEGER NOT NULL DEFAULT 1,
    label INTEGER,  -- if all have the same
    kind TEXT NOT NULL DEFAULT '',
    harm INTEGER NOT NULL DEFAULT 0,
    strength REAL NOT NULL DEFAULT 0,
    alerts INTEGER NOT NULL DEFAULT 0,
    flagged INTEGER NOT NULL DEFAULT 0,
    shown TEXT  -- the alert on its card
);
CREATE INDEX cases_ranked ON cases (open DESC, shadow, harm DESC, strength DESC);

CREATE TABLE alerts (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    case_id TEXT NOT NULL,
    account TEXT NOT NULL,
    detector TEXT NOT NULL,
    post_id TEXT NOT NULL,  -- as feedback names it
    score REAL NOT NULL,
    stolen INTEGER NOT NULL,
    deleted INTEGER NOT NULL DEFAULT 0,
    received REAL NOT NULL,
    -- A copy of the decision on its post, unless the post was edited into this alert since.
    label INTEGER,
    moderator TEXT,
    note TEXT,
    words TEXT NOT NULL  -- what a search looks in
);
CREATE INDEX alerts_of_case ON alerts (case_id, account);
CREATE INDEX alerts_of_account ON alerts (account, detector, post_id);
CREATE INDEX alerts_by_age ON alerts (received);

-- Apart, so that summing up and searching read narrow rows.
CREATE TABLE bodies (
    number INTEGER PRIMARY KEY REFERENCES alerts ON DELETE CASCADE,
    raised BLOB NOT NULL
);

CREATE TABLE decisions (
    account TEXT NOT NULL,
    detector TEXT NOT NULL,
    post_id TEXT NOT NULL,
    label INTEGER,  -- NULL once withdrawn
    moderator TEXT,
    note TEXT,
    sent REAL NOT NULL,
    score REAL NOT NULL,
    PRIMARY KEY (account, detector, post_id)
) WITHOUT ROWID;

CREATE TABLE scores (
    account TEXT NOT NULL,
    detector TEXT NOT NULL,
    number INTEGER NOT NULL,
    post_id TEXT,
    time REAL,
    score REAL NOT NULL,
    case_id TEXT,
    received REAL NOT NULL,
    UNIQUE (account, detector, number)
);
CREATE INDEX scores_of_case ON scores (case_id) WHERE case_id IS NOT NULL;

CREATE TABLE offsets (source TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE webhooks (
    name TEXT PRIMARY KEY,
    since REAL NOT NULL,  -- cases opened earlier are not announced
    last_case INTEGER NOT NULL DEFAULT 0,
    paused_until REAL NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE deliveries (
    webhook TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    case_number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    due REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (case_number, webhook)
) WITHOUT ROWID;
