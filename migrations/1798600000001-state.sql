-- Records that change often, such as calls under way. It has no trigger, so a write wakes no server.
CREATE TABLE mcp_box_state (
  kind VARCHAR,
  id VARCHAR,
  value TEXT NOT NULL,
  PRIMARY KEY (kind, id)
);
