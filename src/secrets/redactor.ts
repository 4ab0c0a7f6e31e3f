import { isUtf8 } from "node:buffer";
import { isObject, type Json } from "../core/json.ts";
import { formsOf, MIN_SECRET_LENGTH } from "./forms.ts";
import { Mask } from "./mask.ts";
import { patternFinder, type Range } from "./patterns.ts";

export const REDACTED = "[redacted]";

/** The most that a pattern reads, across white space, before it matches: the opening of a private key. */
const PATTERN_REACH = 100;

export interface RedactingStream {
  write(text: string): void;
  end(): void;
}

/** Blanks the secrets that it has been told of, in their usual encodings, and whatever is shaped like one. */
export class Redactor {
  /** With the time until which each is a secret. */
  readonly #secrets = new Map<string, number>();
  readonly #forms = new Set<string>();
  readonly #findPatterns = patternFinder();

  /** One with an end is forgotten some time after it, or a server would grow slower with every token that it used. */
  learn(secret: string, until = Infinity): void {
    if (secret.length < MIN_SECRET_LENGTH || (this.#secrets.get(secret) ?? 0) >= until) return;
    for (const [old, end] of this.#secrets) {
      if (end > Date.now()) continue;
      this.#secrets.delete(old);
      for (const form of formsOf(old)) this.#forms.delete(form);
    }
    this.#secrets.set(secret, until);
    for (const form of formsOf(secret)) this.#forms.add(form);
  }

  text(text: string): string {
    return blank(text, this.#find(text));
  }

  /** For signed text, which a provider refuses once a mere look-alike in it has been changed. */
  knownOnly(text: string): string {
    return blank(text, this.#findKnown(text));
  }

  /** A copy of a file in which nothing has moved. Shapes count only in text: other bytes can match one by chance. */
  bytes(content: Uint8Array): Buffer {
    const copy = Buffer.from(content);
    const shapes = isUtf8(copy) ? this.#findPatterns(copy.toString("latin1")) : [];
    new Mask([...this.#secrets.keys()]).over(copy);
    for (const range of shapes) copy.fill("*", ...range);
    return copy;
  }

  json<T extends Json>(value: T): T;
  json(value: Json): Json {
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number") return this.#forms.has(String(value)) ? REDACTED : value;
    if (Array.isArray(value)) return value.map((item) => this.json(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [this.text(key), this.json(child)]));
  }

  /** Holds text back until no secret can lie across the cut. */
  stream(emit: (text: string) => void): RedactingStream {
    let held = "";
    let nextLook = 0;
    const release = (length: number): void => {
      if (length > 0) emit(this.text(held.slice(0, length)));
      held = held.slice(length);
    };
    return {
      write: (text) => {
        held += text;
        if (held.length < nextLook) return;
        release(this.#safeCut(held));
        // Text that offers no cut is looked at ever more rarely, which keeps the work linear.
        nextLook = held.length * 1.125;
      },
      end: () => release(held.length),
    };
  }

  /**
   * Tokens hold no white space, so a cut at a space splits none. What does hold some (a private key, a pass phrase,
   * `Bearer` and its value) is either found already, or began within `reach` of the last whole word's end.
   */
  #safeCut(text: string): number {
    const spaced = [...this.#forms].filter((form) => /\s/.test(form));
    const reach = Math.max(PATTERN_REACH, ...spaced.map((form) => form.length));
    let cut = spaceBefore(text, spaceBefore(text, text.length) - reach);
    if (cut === 0) return 0;
    for (const [start, end] of this.#find(text).sort(([a], [b]) => b - a)) {
      if (start - PATTERN_REACH < cut && cut < end) cut = spaceBefore(text, start - PATTERN_REACH);
    }
    return cut;
  }

  #find(text: string): Range[] {
    return [...this.#findKnown(text), ...this.#findPatterns(text)];
  }

  #findKnown(text: string): Range[] {
    const ranges: Range[] = [];
    for (const form of this.#forms) {
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length)) {
        ranges.push([at, at + form.length]);
      }
    }
    return ranges;
  }
}

/** The last white space at or before `index`, or else the start. */
function spaceBefore(text: string, index: number): number {
  let at = Math.max(index, 0);
  while (at > 0 && !/\s/.test(text.charAt(at))) at--;
  return at;
}

function blank(text: string, ranges: Range[]): string {
  let result = "";
  let done = 0;
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    if (start >= done) result += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}
