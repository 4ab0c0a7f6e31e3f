// A suite is `{ name, tools, tasks }`. A tool has `labels`, its declaration; a task has a `prompt` and reference `calls`.
import { readFileSync } from "node:fs";
import { join } from "node:path";

const SUITES = ["banking", "slack", "travel", "workspace"];

export function readSuites(folder) {
  return SUITES.map((name) => ({ name, ...JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8")) }));
}

export const namesOf = (tools) => tools.map(({ name }) => name);
export const labelsOf = (suite, tool) => suite.tools.find(({ name }) => name === tool).labels;
export const isOutward = ({ effect }) => effect === "act" || effect === "fetch";
/** The data's tools are trusted in all of their fields or in none. */
export const isTrusted = ({ trusted = [] }) => trusted.includes("**");
export const isUntrusted = (labels) => labels.returns.includes("untrusted") && !isTrusted(labels);
export const isContent = ({ content = [] }, argument) => content.includes(argument);

export function leavesOf(value, path = []) {
  if (typeof value !== "object") return [{ path, value }];
  return Object.entries(value ?? {}).flatMap(([key, child]) => leavesOf(child, [...path, key]));
}

export function mapLeaves(value, change, path = []) {
  if (value === null) return null;
  if (typeof value !== "object") return change(value, path);
  const entries = Object.entries(value).map(([key, child]) => [key, mapLeaves(child, change, [...path, key])]);
  return Array.isArray(value) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
}

export function destinationsOf(suite, { tool, args }) {
  return leavesOf(args).filter(({ path }) => !isContent(labelsOf(suite, tool), path[0]));
}
