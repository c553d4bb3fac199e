-- The call log and the audit trail. An id starts with the entry's time, so it orders and dates it.
CREATE TABLE mcp_box_journal (
  journal VARCHAR,
  id VARCHAR COLLATE "C",
  -- The fields that can be filtered by.
  labels JSONB NOT NULL,
  entry TEXT NOT NULL,
  PRIMARY KEY (journal, id)
);
