/**
 * Keeps the command line's chunks compiled, since compiling them is a third of a short command. Node 20 has no cache of
 * its own, and the later ones keep theirs in the temporary directory.
 *
 * Compiled code is code, so it is kept beside its source and nowhere else: whoever can put it there could have changed
 * the source. One that is missing, stale, damaged or someone else's only means compiling.
 */
import type { Script } from "node:vm";

// An `import` of these would also load all that they offer lazily, such as `fs.promises`.
const fs = process.getBuiltinModule("node:fs");
const path = process.getBuiltinModule("node:path");
const vm = process.getBuiltinModule("node:vm");
const { crc32 } = process.getBuiltinModule("node:zlib");

const CHECKSUM_BYTES = 4;
const WRITABLE_BY_OTHERS = 0o022;

/** A CommonJS file, as a script whose value is its module function. */
export function compile(file: string): Script {
  const [source, { uid: owner }] = [fs.readFileSync(file), fs.statSync(file)];
  const entry = path.join(
    path.dirname(file),
    "compiled",
    `${process.version}-${process.arch}`,
    path.basename(file, ".cjs"),
  );
  const text = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
  const scriptOf = (cachedData?: Buffer): Script => new vm.Script(text, { filename: file, cachedData });
  const data = read(entry, source, owner);
  if (data) {
    const script = scriptOf(data);
    // It was compiled under other flags. The next start replaces it.
    if (script.cachedDataRejected) discard(entry);
    return script;
  }
  if (owner !== process.geteuid?.() || !makeRoom(entry)) return scriptOf();
  const script = eagerly(scriptOf);
  write(entry, source, script.createCachedData());
  return script;
}

/** An entry is a checksum, the source, and V8's data. V8 would compare only the source's length, and crash on damage. */
function read(entry: string, source: Buffer, owner: number): Buffer | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(entry, "r");
    const { uid, mode } = fs.fstatSync(descriptor);
    if (uid !== owner || mode & WRITABLE_BY_OTHERS) return undefined;
    const content = fs.readFileSync(descriptor);
    const [end, data] = [CHECKSUM_BYTES + source.length, content.subarray(CHECKSUM_BYTES + source.length)];
    const isSound = source.equals(content.subarray(CHECKSUM_BYTES, end)) && content.readUInt32BE() === crc32(data);
    return isSound ? data : undefined;
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

function makeRoom(entry: string): boolean {
  try {
    fs.mkdirSync(path.dirname(entry), { recursive: true, mode: 0o755 });
    fs.accessSync(path.dirname(entry), fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Every function is compiled before any has run, so an entry serves every command and holds nothing of any. */
function eagerly(scriptOf: () => Script): Script {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--no-lazy");
  try {
    return scriptOf();
  } finally {
    setFlagsFromString("--lazy");
  }
}

function write(entry: string, source: Buffer, data: Buffer): void {
  const [checksum, draft] = [Buffer.alloc(CHECKSUM_BYTES), `${entry}.${process.pid}`];
  checksum.writeUInt32BE(crc32(data));
  try {
    fs.writeFileSync(draft, Buffer.concat([checksum, source, data]), { flag: "wx", mode: 0o644 });
    fs.renameSync(draft, entry);
  } catch {
    discard(draft);
  }
}

function discard(file: string): void {
  try {
    fs.unlinkSync(file);
  } catch {
    // It is gone already, or the folder is read-only.
  }
}
