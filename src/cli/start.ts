#!/usr/bin/env node
/** The program that `cordon` names. It is `require` for the built chunks of main.ts, with their compiled code kept. */
import { compile } from "./code-cache.ts";

const { createRequire } = process.getBuiltinModule("node:module");
const { dirname, join } = process.getBuiltinModule("node:path");
const { fileURLToPath } = process.getBuiltinModule("node:url");

const directory = dirname(fileURLToPath(import.meta.url));
const requireOther = createRequire(import.meta.url);
const chunks = new Map<string, { exports: unknown }>();

/** Commander asks for this and never uses it here. It brings all of Node's networking, so it is loaded on first use. */
const childProcess = new Proxy({}, { get: (_, key) => requireOther("node:child_process")[key] });

function load(name: string): unknown {
  if (name === "node:child_process") return childProcess;
  if (!name.startsWith("./")) return requireOther(name);
  const known = chunks.get(name);
  if (known) return known.exports;
  const [file, chunk] = [join(directory, name), { exports: {} }];
  chunks.set(name, chunk);
  try {
    compile(file).runInThisContext()(chunk.exports, load, chunk, file, directory);
  } catch (error) {
    chunks.delete(name);
    throw error;
  }
  return chunk.exports;
}

load("./main.cjs");
