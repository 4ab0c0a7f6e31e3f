// Preloaded into the real CLI, which has no crash points of its own. With KILL_AT="before 3", the process gets
// SIGKILL just before its third write transaction commits; with "after 3", just after that is on disk.
import { Socket } from "node:net";
import Sqlite from "better-sqlite3";

const [when, number] = process.env.KILL_AT.split(" ");
const die = () => process.kill(process.pid, "SIGKILL");
const writing = new WeakMap();
let commits = 0;

const statement = Object.getPrototypeOf(new Sqlite(":memory:").prepare("SELECT 1"));
const { run } = statement;
statement.run = function (...values) {
  if (this.source.startsWith("BEGIN")) writing.set(this.database, this.source === "BEGIN IMMEDIATE");
  if (this.source !== "COMMIT" || !isLast(this.database)) return run.apply(this, values);
  if (when === "after") run.apply(this, values);
  die();
};

// PostgreSQL's client is in the bundle, so it is watched on the wire. A query there is "Q", its length and its text.
const { write } = Socket.prototype;
Socket.prototype.write = function (chunk, ...rest) {
  const query = chunk[0] === 0x51 ? chunk.toString("latin1", 5, 60) : "";
  if (query.startsWith("BEGIN")) writing.set(this, query.includes("READ COMMITTED"));
  if (query === "COMMIT\0" && isLast(this)) when === "after" ? this.prependListener("data", die) : die();
  return write.call(this, chunk, ...rest);
};

function isLast(connection) {
  return writing.get(connection) && ++commits === Number(number);
}
