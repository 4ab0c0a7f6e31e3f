import { APPLY } from "../../core/change.ts";
import { showPath } from "../../core/fields.ts";
import { leavesOf } from "../../core/json.ts";
import type { Source } from "../../core/labels.ts";
import { quoted, visible } from "../../core/printable.ts";
import { showQuorum } from "../../core/quorum.ts";
import type { HeldCall, Waiting } from "../../core/run.ts";
import { showSource, showSources } from "../../gate/approval.ts";
import { isProposal } from "../../runtime/changes.ts";
import type { Paint } from "../terminal.ts";
import { showChanges } from "./changes.ts";
import { table } from "./table.ts";
import { counted } from "./usage.ts";

/** The exact call, destinations first. Nothing is shortened, and nothing in it can hide or move the cursor. */
export function showWaiting(wait: Waiting, paint: Paint): string {
  if (isProposal(wait)) {
    const title = `Approval needed: ${wait.tool} would change ${counted(wait.args.paths.length, "path")} in the workspace`;
    const why = wait.policy ? [`  ${visible(wait.reason)}`] : [];
    return [
      paint("yellow", paint("bold", title)),
      showChanges(wait.args.changes, paint),
      ...why,
      ...showQuorums(wait),
    ].join("\n");
  }
  const { kind, tool = "", reason, args = {}, destinations = [], labels } = wait;
  const title = {
    approval: `Approval needed: ${visible(tool)}`,
    uncertain: `Uncertain: ${visible(tool)}`,
    question: tool ? "The agent asks" : "The workflow asks",
    signal: "Waiting",
    timer: "Waiting",
  }[kind];

  const byPath = new Map(destinations.map((destination) => [destination.path, destination]));
  const rows = (kind === "question" ? [] : leavesOf(args))
    .filter(({ path }) => path.length > 0)
    .map(({ path, value }) => ({ name: showPath(path), value, destination: byPath.get(showPath(path)) }))
    .sort((a, b) => Number(!a.destination) - Number(!b.destination))
    .map(({ name, value, destination }) => {
      const origin = destination?.seen_in ? paint("red", `  ← from ${visible(showSource(destination.seen_in))}`) : "";
      return [paint("dim", visible(name)), (destination ? paint("bold", quoted(value)) : quoted(value)) + origin];
    });
  const read = (what: string, sources: readonly Source[] = []): string[] =>
    sources.length > 0 ? [`  ${what}: ${visible(showSources(sources).join(", "))}`] : [];

  return [
    paint("yellow", paint("bold", title)),
    ...(rows.length > 0 ? [table(rows, "    ")] : []),
    `  ${visible(reason)}`,
    ...(wait.schema ? [paint("dim", `  It must match ${quoted(wait.schema)}`)] : []),
    ...(wait.principal === undefined ? [] : [`  Only ${quoted(wait.principal)} may answer.`]),
    ...showQuorums(wait),
    ...read("Untrusted text read so far", labels?.untrusted),
    ...read("Private data read so far", labels?.sensitive),
  ].join("\n");
}

function showQuorums({ quorum = [], approved_by = [] }: Waiting): string[] {
  const needs = quorum.map((each) => `It needs ${showQuorum(each)}.`);
  const has = approved_by.length > 0 ? [`Approved so far by ${approved_by.join(", ")}.`] : [];
  return [...needs, ...has].map((line) => `  ${visible(line)}`);
}

export function showNextSteps(run: string, wait: Waiting, paint: Paint, command = "cordon"): string {
  const { id, kind } = wait;
  const steps = {
    approval: [...(isProposal(wait) ? [`diff ${run}`] : []), `approve ${id}`, `deny ${id}`],
    uncertain: [`resolve ${id} --applied`, `resolve ${id} --not-applied`],
    question: [`answer ${id} TEXT`],
    signal: wait.signal ? [`signal ${run} ${wait.signal}${wait.schema ? " JSON" : ""}`] : [],
    // A server is its own worker.
    timer: command === "cordon" ? ["worker", `resume ${run}`] : [],
  }[kind];
  return steps.map((step) => paint("cyan", `  ${command} ${step}`)).join("\n");
}

const WOULD = { allow: "would go ahead", ask: "would ask", shadow: "would be held back" };

export function showHeld(calls: readonly HeldCall[], paint: Paint): string {
  const lines = calls.flatMap(({ at, tool, args, verdict, reason }) => [
    `  ${paint("cyan", visible(tool))} ${quoted(tool === APPLY ? args.paths : args)} ${paint("dim", `(${at})`)}`,
    `    ${WOULD[verdict]}: ${visible(reason)}`,
  ]);
  return [
    paint("bold", `This dry run held back ${counted(calls.length, "act")}${calls.length > 0 ? ":" : "."}`),
    ...lines,
  ].join("\n");
}
