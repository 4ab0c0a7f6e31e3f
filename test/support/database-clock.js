// A test that moves `Date.now` means that time has passed everywhere. This has PostgreSQL's clock follow, by rewriting
// the query that reads it. A query on the wire is "Q", its length and its text.
import { Socket } from "node:net";

const CLOCK = "clock_timestamp()";
const { now } = Date;
const { write } = Socket.prototype;

Socket.prototype.write = function (chunk, ...rest) {
  if (Date.now === now || chunk[0] !== 0x51 || !chunk.includes(CLOCK)) return write.call(this, chunk, ...rest);
  const moved = Buffer.from(`Q....${chunk.toString("utf8", 5).replace(CLOCK, `to_timestamp(${Date.now() / 1000})`)}`);
  moved.writeInt32BE(moved.length - 1, 1);
  return write.call(this, moved, ...rest);
};
