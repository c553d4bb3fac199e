-- Older deployments have exactly this table, and their scripts write to it. It is adopted as it
-- is: no column, key or constraint is added.
CREATE TABLE IF NOT EXISTS agents_mcp_box (
  id VARCHAR PRIMARY KEY,
  user_id VARCHAR,
  mcp_tool_name VARCHAR,
  mcp_tool_code TEXT
);

-- JSON is kept as text throughout: jsonb would reorder a schema's properties and refuse \u0000.

-- What the Box knows of a row besides its four columns. It has no foreign key, so that TRUNCATE
-- and DROP work as before; it counts only while a row has both its id and its name.
CREATE TABLE mcp_box_entries (
  id VARCHAR PRIMARY KEY,
  mcp_tool_name VARCHAR,
  position BIGSERIAL,
  rest TEXT NOT NULL
);

CREATE TABLE mcp_box_declarations (
  code_hash VARCHAR PRIMARY KEY,
  declaration TEXT NOT NULL
);

CREATE TABLE mcp_box_records (
  kind VARCHAR,
  id VARCHAR,
  value TEXT NOT NULL,
  PRIMARY KEY (kind, id)
);

-- Triggers, so that the servers also hear of a plain INSERT. They need no right of the writer.
CREATE FUNCTION mcp_box_announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_notify('mcp_box', '');
  RETURN NULL;
END $$;

CREATE TRIGGER mcp_box_announce AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON agents_mcp_box
  EXECUTE FUNCTION mcp_box_announce();
CREATE TRIGGER mcp_box_announce AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON mcp_box_entries
  EXECUTE FUNCTION mcp_box_announce();
CREATE TRIGGER mcp_box_announce AFTER INSERT OR UPDATE ON mcp_box_declarations
  EXECUTE FUNCTION mcp_box_announce();
CREATE TRIGGER mcp_box_announce AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON mcp_box_records
  EXECUTE FUNCTION mcp_box_announce();
