import type { Fact, ModelResult, Recorded, ToolResult } from "../../core/events.ts";
import { isObject, type Json } from "../../core/json.ts";
import { has, LABELS } from "../../core/labels.ts";
import { textOf } from "../../core/messages.ts";
import { PLAN } from "../../core/position.ts";
import { printable, quoted, shorten, visible } from "../../core/printable.ts";
import type { Decision } from "../../core/run.ts";
import type { Paint } from "../terminal.ts";
import { counted, showCost } from "./usage.ts";

/** `progress` has only what a person watching wants; `full` shortens nothing. */
export type Detail = "progress" | "normal" | "full";

export function isPlan(event: Recorded): event is Recorded<Fact> & { value: string } {
  return event.type === "fact" && event.at.split("/").at(-1) === PLAN;
}

/** Whether a tool runs a program, and so gives an `exit_code`. */
export function isJob(tool: string): boolean {
  return tool === "shell.run" || tool.startsWith("coder.");
}

function planLines(file: string): string[] {
  return file.replace(/^(#.*\n)+|\n$/g, "").split("\n");
}

/** Turns events into lines, one after another. */
export class Timeline {
  readonly #paint: Paint;
  readonly #detail: Detail;
  /** The tool or model at each position. */
  readonly #names = new Map<string, string>();
  readonly #reused = new Set<string>();

  constructor(paint: Paint, detail: Detail) {
    this.#paint = paint;
    this.#detail = detail;
  }

  lines(event: Recorded): string[] {
    const paint = this.#paint;
    const inRecord = (...lines: string[]): string[] => (this.#detail === "progress" ? [] : lines);
    switch (event.type) {
      case "run.started":
        return inRecord(
          `${visible(event.principal)} started ${event.name}${event.prompt ? `: ${this.#value(event.prompt)}` : ""}`,
          ...(event.follows ? [`  after ${event.follows}`] : []),
          ...(Object.keys(event.inputs).length > 0 ? [`  inputs ${this.#value(event.inputs)}`] : []),
        );
      case "run.resumed":
        return inRecord(paint("dim", "resumed"));
      case "run.ended":
        return inRecord(paint("bold", event.status) + (event.error ? `: ${visible(event.error.message)}` : ""));
      case "warning":
        return [paint("yellow", `! ${printable(event.message)}`)];
      case "reused":
        this.#reused.add(event.at);
        return [];
      case "fact":
        if (isPlan(event))
          return [paint("dim", "The plan:"), ...planLines(event.value).map((line) => `  ${visible(line)}`)];
        return this.#detail === "full" ? [paint("dim", `${event.at}: ${quoted(event.value)}`)] : [];
      case "model.intent":
        this.#names.set(event.at, event.model);
        return event.added && this.#detail === "full" ? [paint("dim", `${event.at}: ${quoted(event.added)}`)] : [];
      case "model.result":
        return this.#reply(event);
      case "tool.requested": {
        this.#names.set(event.at, event.tool);
        const notes = `(${event.at}${this.#reused.has(event.at) ? ", reused" : event.steered ? ", steered" : ""})`;
        return [
          `${paint("cyan", `→ ${visible(event.tool)}`)} ${this.#value(event.at === "apply" ? event.args.paths : event.args)} ${paint("dim", notes)}`,
        ];
      }
      case "tool.intent":
        return event.effect === "act" || this.#detail === "full" ? [paint("dim", `  ${visible(event.allowed)}`)] : [];
      case "tool.unsent":
        return [paint("dim", `  ${this.#name(event.at)} was not sent`)];
      case "tool.result":
        return [this.#result(event)];
      case "signal.received":
        return [paint("dim", `${visible(event.by)} signalled ${visible(event.name)}: ${this.#value(event.payload)}`)];
      case "wait.opened":
        return inRecord(paint("yellow", `? ${event.wait.id}: ${visible(event.wait.reason)}`));
      case "wait.closed":
        return inRecord(`  ${event.id} ${this.#decision(event.decision)}${event.by ? ` by ${visible(event.by)}` : ""}`);
    }
  }

  #reply({ at, outcome, spent: { tokens = 0, cost_usd = 0 } }: ModelResult): string[] {
    if ("failure" in outcome) {
      const isReportedLater = this.#detail === "progress" && outcome.failure.retryAt === undefined;
      return isReportedLater
        ? []
        : [this.#paint("yellow", `! ${this.#name(at)}: ${this.#text(outcome.failure.message)}`)];
    }
    if (this.#detail === "progress") return [];
    const text = textOf(outcome.content);
    const heading = `${at.replace(/\/model \d+$/, "")} · ${this.#reused.has(at) ? "reused" : this.#name(at)} · ${counted(tokens, "token")} · ${showCost(cost_usd)}`;
    return [this.#paint("dim", heading), ...(text ? [`  ${this.#value(text)}`] : [])];
  }

  #result({ at, outcome, labels: own, carries, sealed }: ToolResult): string {
    const labels = LABELS.filter((label) => own.includes(label) || (carries && !sealed && has(carries, label)));
    const paint = this.#paint;
    const name = this.#name(at);
    const marks = labels.length > 0 ? paint("yellow", ` [${labels.join(", ")}]`) : "";
    if ("message" in outcome)
      return `${paint("red", `✗ ${name} ${outcome.status}:`)} ${this.#text(outcome.message)}${marks}`;
    if (outcome.status === "held") return paint("yellow", `○ ${name} was recorded and not run`);
    const value = this.#detail === "progress" ? this.#exitOf(name, outcome.value) : ` ${this.#value(outcome.value)}`;
    return `${paint("green", `✓ ${name}`)}${value}${marks}`;
  }

  /** The tool worked, but whoever is watching wants to know whether the command did. */
  #exitOf(name: string, value: Json): string {
    if (!isJob(name) || !isObject(value) || value.exit_code === 0) return "";
    return this.#paint("red", ` ${this.#text(String(value.stopped ?? `exit ${value.exit_code}`))}`);
  }

  #decision(decision: Decision): string {
    if (decision.kind === "approved" && decision.remember) return "approved for the rest of the run";
    if (decision.kind === "denied" && decision.note) return `denied (${this.#value(decision.note)})`;
    return decision.kind === "answered" ? `answered ${this.#value(decision.value)}` : decision.kind;
  }

  #name(at: string): string {
    return visible(this.#names.get(at) ?? at);
  }

  #value(value: unknown): string {
    return this.#text(JSON.stringify(value));
  }

  #text(text: string): string {
    return visible(this.#detail === "full" ? text : shorten(text, this.#detail === "progress" ? 120 : 200));
  }
}
