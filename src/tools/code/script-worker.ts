/** The thread in which one script runs. Its engine is WebAssembly that has no way out but `call` and `log`. */
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import variant from "@jitl/quickjs-singlefile-mjs-release-sync";
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSHandle } from "quickjs-emscripten-core";
import { PRELUDE } from "./prelude.ts";
import type { Delivery, Progress, Setup } from "./protocol.ts";

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGE_BYTES = 64 * 1024;
/** What the engine is built to start with. */
const FIRST_PAGES = 256;
const STACK_BYTES = 256 * 1024;
/** For what leaves the engine in one turn, where its own cap on memory no longer holds. */
const MAX_OUTPUT_LENGTH = 32 * 2 ** 20;
const MAX_LOG_LENGTH = 2 ** 20;

const { code, tools, memory, now, seed } = workerData as Setup;
const port = parentPort as MessagePort;

// The engine asks this thread's `Date` for the time zone, and a script may be resumed in another.
Date.prototype.getTimezoneOffset = () => 0;

// QuickJS's own limit does not hold in this build, so it is the memory itself that cannot grow.
const wasmMemory = new WebAssembly.Memory({ initial: FIRST_PAGES, maximum: Math.floor(memory / PAGE_BYTES) });
const runtime = (await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }))).newRuntime();
runtime.setMaxStackSize(STACK_BYTES);
const context = runtime.newContext();

let progress: Progress = { calls: [], logs: [] };
let [count, sent, logged] = [0, 0, 0];

const call = context.newFunction("call", (tool, args) => {
  const made = { tool: context.getString(tool), args: context.getString(args) };
  sent += made.args.length + 100;
  if (sent > MAX_OUTPUT_LENGTH) throw new Error("Too much was passed to tools at once.");
  progress.calls.push(made);
  return context.newNumber(++count);
});
const log = context.newFunction("log", (line) => {
  if (logged > MAX_LOG_LENGTH) return;
  const text = context.getString(line).slice(0, MAX_LOG_LENGTH);
  logged += text.length + 1;
  progress.logs.push(text, ...(logged > MAX_LOG_LENGTH ? ["[the rest of the log is left out]"] : []));
});

function invoke(target: QuickJSHandle, ...args: (QuickJSHandle | string | number)[]): QuickJSHandle {
  const handles = args.map((arg) =>
    typeof arg === "string" ? context.newString(arg) : typeof arg === "number" ? context.newNumber(arg) : arg.dup(),
  );
  const result = context.callFunction(target, context.undefined, handles);
  for (const handle of handles) handle.dispose();
  return context.unwrapResult(result);
}

const script = invoke(context.unwrapResult(context.evalCode(PRELUDE)), call, log, JSON.stringify(tools), now, seed);
const [start, deliver] = [context.getProp(script, "start"), context.getProp(script, "deliver")];
let running: QuickJSHandle;

port.on("message", (delivery: Delivery) => {
  if (!delivery) running = invoke(start, code);
  else if ("json" in delivery) invoke(deliver, delivery.call, 1, delivery.json).dispose();
  else invoke(deliver, delivery.call, 0, delivery.error).dispose();
  runtime.executePendingJobs().unwrap();

  const state = context.getPromiseState(running);
  if (state.type === "rejected") progress.end = { error: "It ran out of memory." };
  if (state.type === "fulfilled") {
    const text = context.getString(state.value);
    progress.end = text.startsWith("=") ? { json: text.slice(1) } : { error: text.slice(1) };
  }
  port.postMessage(progress);
  [progress, sent] = [{ calls: [], logs: [] }, 0];
});
port.postMessage(progress);
