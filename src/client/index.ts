export { CordonError } from "../core/errors.ts";
export type { RunEvent } from "../core/events.ts";
export type { Run, Waiting } from "../core/run.ts";
export { Client, type ClientOptions } from "./client.ts";
