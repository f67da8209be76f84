-- Sweeps, tunes and validations: lists of configurations, each with its run or the reason why it
-- has none.

CREATE TABLE sweeps (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,      -- shared by the shards and repeats of one sweep
    kind TEXT NOT NULL,            -- sweep, tune or validate
    command TEXT,
    row_count INTEGER NOT NULL,    -- of all shards together
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))
);

-- Only finished configurations have a row. Several rows may share one run.
CREATE TABLE sweep_rows (
    sweep_id INTEGER NOT NULL,
    position INTEGER NOT NULL,     -- in input order, from 0
    status TEXT NOT NULL,          -- ok, illegal or fault
    error TEXT,
    run_id INTEGER,
    PRIMARY KEY (sweep_id, position)
) WITHOUT ROWID;

-- A row's settings and carried columns, as in the result CSV.
CREATE TABLE sweep_cells (
    sweep_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,      -- the column's place
    name TEXT NOT NULL,
    value TEXT NOT NULL,           -- '' for an empty cell
    PRIMARY KEY (sweep_id, position, ordinal)
) WITHOUT ROWID;

-- A replayed profile's operators, skipped ones too. Each stands for the ops of one type with the
-- same shapes and dtypes, and its times are summed over them.
CREATE TABLE profile_operators (
    sweep_id INTEGER NOT NULL,
    first_line INTEGER NOT NULL,   -- of its first op, in the profile
    first_name TEXT NOT NULL,
    type TEXT NOT NULL,
    shapes TEXT NOT NULL,          -- of its inputs
    is_communication INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    launches INTEGER NOT NULL,     -- the calls that were simulated, and stand for the rest
    measured_us REAL NOT NULL,
    simulated_us REAL,             -- null if it was skipped
    auto_us REAL,                  -- with tiling=auto, if that was tried
    skip_reason TEXT,
    note TEXT,                     -- what had to be assumed
    command TEXT,                  -- runs it alone
    PRIMARY KEY (sweep_id, first_line)
) WITHOUT ROWID;
