-- The recent calls of each caller that has a rate limit, counted across replicas. A row matters for
-- one minute, so the table is unlogged: a call waits for no disk, and a crash resets the counts.
CREATE UNLOGGED TABLE mcp_box_rate_limits (
  -- The SHA-256 of the caller's id, which for an OAuth token may be any text.
  caller VARCHAR PRIMARY KEY,
  used DOUBLE PRECISION NOT NULL,
  rate INTEGER NOT NULL,
  counted_at TIMESTAMPTZ NOT NULL,
  -- How many calls the last statement allowed, so that it can return that number.
  allowed INTEGER NOT NULL
);
