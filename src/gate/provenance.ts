import type { Event, RunStarted } from "../core/events.ts";
import { anyCovers } from "../core/fields.ts";
import { asText, type Json, type JsonObject, leavesOf, type Scalar } from "../core/json.ts";
import type { Source } from "../core/labels.ts";

/** Punctuation that may cling to a word without being part of it. Not `/`, `-` or a leading dot, which change it. */
const OPENING = /^(?:(?![/\\.-])[\p{P}<`])*$/u;
const CLOSING = /^(?:(?![/\\-])[\p{P}>`])*$/u;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

export function trustedInputs({ inputs, untrusted }: RunStarted): JsonObject {
  return Object.fromEntries(Object.entries(inputs).filter(([name]) => !untrusted.inputs.includes(name)));
}

/** Where the values in a run came from. This is what `$trusted` means. */
export class Provenance {
  /** That of the run which came before this one in its conversation. */
  earlier: Provenance | undefined;
  readonly #prompt: string;
  /** Each trusted value, with the number of steered calls that had been made when it first appeared. */
  readonly #trusted = new Map<string, number>();
  readonly #steered: JsonObject[] = [];
  readonly #untrusted: { source: Source; value: Json }[] = [];

  constructor(started: RunStarted) {
    this.#prompt = started.untrusted.prompt ? "" : started.prompt;
    this.#admit(trustedInputs(started), ["**"]);
    this.#admit(started.vouched ?? [], ["**"]);
    if (started.untrusted.prompt) this.#noteUntrusted("prompt", "the prompt", started.prompt);
    for (const name of started.untrusted.inputs) {
      this.#noteUntrusted(`inputs/${name}`, `the input ${name}`, started.inputs[name] ?? null);
    }
  }

  observe(event: Event, tool: string): void {
    if (event.type === "tool.requested" && (event.steered || event.tainted)) this.#steered.push(event.args);
    if (event.type !== "tool.result") return;
    const value = "value" in event.outcome ? event.outcome.value : event.outcome.message;
    if (event.trusted) this.#admit(value, event.trusted);
    const isUntrusted = event.labels.includes("untrusted") || event.carries?.untrusted.length;
    if (isUntrusted) this.#noteUntrusted(event.at, tool, value);
  }

  isTrusted(value: Scalar): boolean {
    const text = String(value);
    const runs = this.#runs();
    if (runs.some((run) => isRunOfWords(text, run.#prompt))) return true;
    for (const run of runs) {
      const before = run.#trusted.get(text);
      // Otherwise a hijacked model could save an address in one call and have it vouched for by the next.
      if (run.#steered.slice(0, before).some((args) => mentions(args, text))) return false;
      if (before !== undefined) return true;
    }
    return false;
  }

  /** The inputs and `trusted` fields that count, for a run that goes on from this one. */
  vouched(): string[] {
    return [...this.#trusted.keys()].filter((value) => this.isTrusted(value));
  }

  /** The first untrusted result that holds `value`. This explains a question; it never decides one. */
  firstSeen(value: Scalar): Source | undefined {
    const results = this.#runs().flatMap((run) => run.#untrusted);
    return results.find((result) => mentions(result.value, String(value)))?.source;
  }

  /** What came in at this position, if it is untrusted. */
  untrustedAt(at: string): Json | undefined {
    return this.#untrusted.find(({ source }) => source.at === at)?.value;
  }

  /** The earliest first. */
  #runs(): Provenance[] {
    const runs: Provenance[] = [];
    for (let run: Provenance | undefined = this; run; run = run.earlier) runs.push(run);
    return runs.reverse();
  }

  #admit(value: Json, fields: readonly string[]): void {
    for (const leaf of leavesOf(value)) {
      if (typeof leaf.value === "object" || !anyCovers(fields, leaf.path)) continue;
      if (!this.#trusted.has(String(leaf.value))) this.#trusted.set(String(leaf.value), this.#steered.length);
    }
  }

  #noteUntrusted(at: string, what: string, value: Json): void {
    this.#untrusted.push({ source: { at, what }, value });
  }
}

function* occurrences(part: string, text: string): Generator<[before: string, after: string]> {
  for (let at = text.indexOf(part); part !== "" && at >= 0; at = text.indexOf(part, at + 1)) {
    yield [text.slice(Math.max(0, at - 64), at), text.slice(at + part.length, at + part.length + 64)];
  }
}

function isRunOfWords(value: string, prompt: string): boolean {
  if (value !== value.trim() || !WORD_CHARACTER.test(value)) return false;
  for (const [before, after] of occurrences(value, prompt)) {
    if (OPENING.test(before.split(/\s/).at(-1) ?? "") && CLOSING.test(after.split(/\s/)[0] ?? "")) return true;
  }
  return false;
}

/** Whether `part` stands anywhere in a value or its keys, in any letter case, and not merely inside a longer word. */
function mentions(value: Json, part: string): boolean {
  const fold = (text: string): string => text.normalize("NFKC").toLowerCase();
  const texts = leavesOf(value).flatMap((leaf) => [
    asText(leaf.value),
    ...leaf.path.filter((s) => typeof s === "string"),
  ]);
  for (const [before, after] of occurrences(fold(part), fold(texts.join("\n")))) {
    if (!WORD_CHARACTER.test(before.slice(-1) + after.slice(0, 1))) return true;
  }
  return false;
}
