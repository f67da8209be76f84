-- Runs, and all that each one measured. Times are cycles since the launch.
-- traces/schema.c replaces each name after an at sign with the columns of a table kept in C.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL UNIQUE,      -- the same in every store that the run is merged into
    key TEXT NOT NULL,             -- equal for runs that must give equal results
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    command TEXT,
    version TEXT NOT NULL,
    build TEXT NOT NULL,
    kernel TEXT NOT NULL,
    "case" TEXT,
    chip TEXT NOT NULL,
    chip_key TEXT NOT NULL,        -- into chip_figures
    sched TEXT NOT NULL,
    l2 TEXT NOT NULL,
    has_values INTEGER NOT NULL,
    has_tasks INTEGER NOT NULL,
    has_timeline INTEGER NOT NULL,
    status TEXT NOT NULL,          -- ok, or fault for a failed check: that run has no figures
    error TEXT
);
CREATE INDEX runs_by_key ON runs (key);

CREATE TABLE metrics (run_id INTEGER PRIMARY KEY, @metrics);

CREATE VIEW run_summary AS
SELECT metrics.*, kernel, "case", chip, sched, l2, status, error, created_at, command
FROM runs JOIN metrics ON run_id = runs.id;

-- What a run was made from. Runs share the rows of sources and chip_figures.

CREATE TABLE settings (
    run_id INTEGER, position INTEGER, name TEXT NOT NULL, value TEXT NOT NULL,
    given INTEGER NOT NULL,        -- by the user, not by a case or a default
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

CREATE TABLE chip_figures (
    chip_key TEXT, position INTEGER, name TEXT NOT NULL, value TEXT NOT NULL, source TEXT,
    PRIMARY KEY (chip_key, position)
) WITHOUT ROWID;

CREATE TABLE sources (hash TEXT PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE run_sources (
    run_id INTEGER, position INTEGER,  -- the kernel is 0; its modules follow
    name TEXT NOT NULL, hash TEXT NOT NULL,
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

CREATE TABLE inputs (
    run_id INTEGER, tensor TEXT,
    path TEXT, hash TEXT,          -- of its file, if it had one
    contents BLOB,                 -- row-major, if it shaped the program or decided its indices
    PRIMARY KEY (run_id, tensor)
);
-- Of large inputs with no path and one hash, only the first holds the contents.
CREATE INDEX contents_by_hash ON inputs (hash) WHERE path IS NULL AND contents IS NOT NULL;

CREATE TABLE checks (
    run_id INTEGER, position INTEGER, tensor TEXT NOT NULL,
    golden TEXT,                   -- the expected file; null for the naive evaluator
    passed INTEGER NOT NULL, max_error REAL, detail TEXT,
    location TEXT,                 -- of the wrong elements, and the lines that wrote them
    is_probe INTEGER DEFAULT 0,
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

-- What is doubtful about the kernel, such as an output that it does not wholly write.
CREATE TABLE run_warnings (
    run_id INTEGER, position INTEGER, text TEXT NOT NULL,
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

-- The calls of a PyPTO kernel that set a tile or an option, once for each label that they govern,
-- and its loops. The first row is the kernel's decorator. Other kernels have none.
CREATE TABLE controls (
    run_id INTEGER, position INTEGER,
    family TEXT NOT NULL,          -- of the settings that override it: vec_tile, opt.vec_nbuffer
    place TEXT NOT NULL,           -- by which they name it
    label TEXT NOT NULL, file TEXT, line INTEGER,
    vec_tile TEXT, splits_k INTEGER,
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

-- What it measured.

CREATE TABLE totals (
    run_id INTEGER PRIMARY KEY, cycles INTEGER, clock_mhz INTEGER,
    cube_cores INTEGER, vector_cores INTEGER, l2_bytes INTEGER,
    hbm_bytes_per_cycle REAL, hbm_peak_bytes_per_cycle REAL, l2_bytes_per_cycle REAL,
    windows INTEGER, largest_window INTEGER,  -- the latter in loop instances
    least_vector_cycles INTEGER,   -- for the kernel's arithmetic; null unless it was compiled
    sample_cycles INTEGER, @work, @traffic
);

CREATE TABLE cores (
    run_id INTEGER, core INTEGER,  -- the cube cores, then the vector cores
    kind TEXT, number INTEGER, active_cycles INTEGER, scalar_cycles INTEGER,
    @core_states, @work, @traffic,
    PRIMARY KEY (run_id, core)
) WITHOUT ROWID;

CREATE TABLE pipes (
    run_id INTEGER, core INTEGER, pipe TEXT,
    busy_cycles INTEGER,           -- with an instruction in flight, waits included
    stalled_cycles INTEGER,        -- the sum of the states but working and idle
    @pipe_states,
    PRIMARY KEY (run_id, core, pipe)
) WITHOUT ROWID;

CREATE TABLE labels (
    run_id INTEGER, position INTEGER, label TEXT NOT NULL,
    cube_tile TEXT, vec_tile TEXT, options TEXT, single_buffered INTEGER,
    cube_tiles INTEGER, vector_tiles INTEGER,          -- before they were merged into tasks
    quicker_cube_tile TEXT, quicker_tile_saving REAL,  -- by the compiler's estimate
    quicker_vec_tile TEXT, quicker_vec_tile_saving REAL,  -- null in runs of version 1
    like_cube_tiles INTEGER, like_vector_tiles INTEGER,   -- in one instance, so that they can merge
    cube_is_planned INTEGER, vector_is_planned INTEGER,   -- its tile and merging were both auto
    first_op TEXT, column_ops INTEGER,                    -- FILE:LINE; ops that take a column
    instances INTEGER,
    loop TEXT, loop_instances INTEGER, loop_unroll INTEGER,  -- of the longest loop round its ops
    copies INTEGER, copied_bytes INTEGER,                 -- from arguments to workspace, unchanged
    first_copy TEXT, copied_tensor TEXT,
    matmul_m INTEGER, matmul_k INTEGER, matmul_n INTEGER, matmul_dtype TEXT, vector_shape TEXT,
    start_cycle INTEGER, end_cycle INTEGER, critical_cycles INTEGER, longest_task_cycles INTEGER,
    cube_tasks INTEGER, cube_cores_used INTEGER, cube_task_cycles INTEGER,
    vector_tasks INTEGER, vector_cores_used INTEGER, vector_task_cycles INTEGER,
    @work, @traffic,
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

-- What a label's instructions would cost each pipe on an otherwise idle chip.
CREATE TABLE label_pipes (
    run_id INTEGER, label TEXT, kind TEXT, pipe TEXT, cycles INTEGER,
    PRIMARY KEY (run_id, label, kind, pipe)
) WITHOUT ROWID;

CREATE TABLE tensors (
    run_id INTEGER, position INTEGER, tensor TEXT NOT NULL,
    role TEXT, dtype TEXT, shape TEXT, layout TEXT, cache TEXT, size_bytes INTEGER, @traffic,
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

-- Handoffs, by the bytes that passed through L2 between the write and the read.
CREATE TABLE handoffs (
    run_id INTEGER, bucket INTEGER, below_bytes INTEGER,  -- null for the last bucket
    bytes INTEGER, hit_bytes INTEGER,
    PRIMARY KEY (run_id, bucket)
) WITHOUT ROWID;

CREATE TABLE sites (
    run_id INTEGER, site INTEGER, file TEXT, line INTEGER,
    PRIMARY KEY (run_id, site)
) WITHOUT ROWID;

-- Its cycles add up to the run's. Without tasks, `task` and `start_cycle` are null.
CREATE TABLE critical_path (
    run_id INTEGER, position INTEGER, task INTEGER, label TEXT, site INTEGER,
    cause TEXT, pipe TEXT, start_cycle INTEGER, cycles INTEGER,
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

-- The suggestions that --advise simulated, whether or not they were faster.
CREATE TABLE advice (
    run_id INTEGER, position INTEGER, kind TEXT NOT NULL,
    evidence TEXT NOT NULL, advice TEXT NOT NULL,
    flags TEXT NOT NULL,           -- as they would be typed
    edits TEXT NOT NULL,           -- the same for a PyPTO kernel, a line for each call
    estimated_saving_cycles INTEGER,
    cycles INTEGER, error TEXT,    -- of the run with those flags; one of the two is null
    PRIMARY KEY (run_id, position)
) WITHOUT ROWID;

-- Only a sequence of launches, such as a model's step, has the next two. Its labels are its
-- operators.

CREATE TABLE operators (
    run_id INTEGER, operator TEXT,
    kernel TEXT NOT NULL,          -- a bundled kernel, or the kind of a collective
    command TEXT,                  -- runs the kernel alone
    ranks INTEGER, message_bytes INTEGER,  -- of a collective
    PRIMARY KEY (run_id, operator)
) WITHOUT ROWID;

CREATE TABLE launches (
    run_id INTEGER, launch INTEGER, layer INTEGER, operator TEXT NOT NULL,
    basis TEXT NOT NULL,           -- simulated; repeated, from an equal layer; or estimate
    start_cycle INTEGER, cycles INTEGER, macs INTEGER, @traffic,
    PRIMARY KEY (run_id, launch)
) WITHOUT ROWID;

-- The next three are filled where runs.has_tasks, and the last two where runs.has_timeline.

CREATE TABLE tasks (
    run_id INTEGER, task INTEGER, label TEXT, routine INTEGER, site INTEGER, stitch_window INTEGER,
    core INTEGER, instructions INTEGER,
    ready_cycle INTEGER, dispatch_cycle INTEGER, start_cycle INTEGER, end_cycle INTEGER,
    released_by INTEGER, critical INTEGER, @traffic,
    PRIMARY KEY (run_id, task)
) WITHOUT ROWID;

CREATE TABLE dependencies (
    run_id INTEGER, task INTEGER, predecessor INTEGER,
    signal INTEGER,                -- 0 for the predecessor's end
    PRIMARY KEY (run_id, task, predecessor, signal)
) WITHOUT ROWID;

-- The run in slices of totals.sample_cycles.
CREATE TABLE samples (
    run_id INTEGER, start_cycle INTEGER, hbm_read_bytes INTEGER, hbm_write_bytes INTEGER,
    ready_cube_tasks REAL, ready_vector_tasks REAL,
    PRIMARY KEY (run_id, start_cycle)
) WITHOUT ROWID;

CREATE TABLE timeline (
    run_id INTEGER, task INTEGER, instruction INTEGER, core INTEGER, pipe TEXT, mnemonic TEXT,
    site INTEGER, start_cycle INTEGER, end_cycle INTEGER,
    -- Its part of its pipe's stalls; null in runs of version 1. The last two precede its start.
    l2_cycles INTEGER, hbm_cycles INTEGER, previous_task_cycles INTEGER, full_queue_cycles INTEGER,
    raiser_task INTEGER, raiser_instruction INTEGER  -- of a cross_wait: the last set that it needed
);
CREATE INDEX timeline_by_run ON timeline (run_id);

-- The code of each tasks.routine. Runs of version 1 have none.
CREATE TABLE instructions (
    run_id INTEGER, routine INTEGER, instruction INTEGER,
    text TEXT NOT NULL,            -- as in a .casm file
    site INTEGER,
    set_by INTEGER,                -- of a wait_flag: the instruction that sets its flag
    PRIMARY KEY (run_id, routine, instruction)
) WITHOUT ROWID;
