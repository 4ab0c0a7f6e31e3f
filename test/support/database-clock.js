// A test that moves `Date.now` means that time has passed everywhere. This has PostgreSQL's clock follow, by rewriting
// what is sent to it. A message on the wire is a letter, its length and its text: "Q" runs a query, and "P" prepares one.
import { Socket } from "node:net";

const CLOCK = "clock_timestamp()";
const MOVABLE = `COALESCE(to_timestamp(NULLIF(current_setting('test.now', true), '')::float8), ${CLOCK})`;
const { now } = Date;
const { write } = Socket.prototype;

function rewritten(letter, text) {
  if (letter === "P") return text.replace(CLOCK, MOVABLE);
  if (Date.now === now) return text;
  const seconds = Date.now() / 1000;
  return text
    .replace(/^(BEGIN.*)\0$/, `$1; SET LOCAL test.now = ${seconds}\0`)
    .replace(CLOCK, `to_timestamp(${seconds})`);
}

Socket.prototype.write = function (chunk, ...rest) {
  const isStatement = [0x50, 0x51].includes(chunk[0]) && chunk.length > 5 && chunk.readInt32BE(1) === chunk.length - 1;
  if (!isStatement) return write.call(this, chunk, ...rest);
  const letter = chunk.toString("latin1", 0, 1);
  const moved = Buffer.from(`${letter}....${rewritten(letter, chunk.toString("latin1", 5))}`, "latin1");
  moved.writeInt32BE(moved.length - 1, 1);
  return write.call(this, moved, ...rest);
};
