// Preloaded into a process, which then sends itself SIGKILL just before its write number KILL_AT.
// A write is a change to a file, or a statement that changes or commits in PostgreSQL. With
// KILL_ONLY, only those that mention that text count.
const files = require('node:fs/promises');
const { Client } = require('pg');

let left = Number(process.env.KILL_AT);

function count(subject) {
  if (subject.includes(process.env.KILL_ONLY ?? '') && --left === 0) {
    process.kill(process.pid, 'SIGKILL');
  }
}

for (const name of ['writeFile', 'appendFile', 'rename', 'link', 'rm']) {
  const original = files[name];
  files[name] = (path, ...rest) => (count(String(path)), original(path, ...rest));
}

const { query } = Client.prototype;
Client.prototype.query = function (statement, ...rest) {
  const text = statement.text ?? statement;
  if (/^(INSERT|UPDATE|DELETE|COMMIT|START)/.test(text)) count(text);
  return query.call(this, statement, ...rest);
};
