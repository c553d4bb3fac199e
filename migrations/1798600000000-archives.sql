-- The archives of projects, by the SHA-256 of their bytes.
CREATE TABLE mcp_box_archives (
  hash VARCHAR PRIMARY KEY,
  saved_at TIMESTAMPTZ NOT NULL,
  bytes BYTEA NOT NULL
);

-- They are compressed already.
ALTER TABLE mcp_box_archives ALTER COLUMN bytes SET STORAGE EXTERNAL;
