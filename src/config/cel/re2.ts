/** RE2 is linear in the text for one search, but also in the pattern, and a search for every match is many searches. */
import { type Matcher, RE2JS } from "re2js";
import { messageOf } from "../../core/errors.ts";
import type { Meter } from "./meter.ts";
import { show } from "./values.ts";

const MAX_LENGTH = 1000;
const MAX_SIZE = 10_000;
/** A quotation, an escape, a class, a counted repeat, or one character. */
const TOKEN = /\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]?|\{(\d+)(?:,(\d*))?\}|./gs;

export function test(meter: Meter, text: string, pattern: string): boolean {
  // This search reads each character once, and visits instructions only to build a state, which is slower.
  meter.spend(text.length);
  return prepare(meter, text, pattern, 3).test(text);
}

/** Yields the one matcher, standing at each match in turn. */
export function* matchesOf(meter: Meter, text: string, pattern: string): Generator<Matcher> {
  const matcher = prepare(meter, text, pattern, 0.6).matcher(text);
  while (matcher.find()) {
    meter.spend(12 + matcher.groupCount() * 4 + (matcher.end() - matcher.start()) / 4);
    yield matcher;
  }
}

function prepare(meter: Meter, text: string, pattern: string, rate: number): RE2JS {
  if (pattern.length > MAX_LENGTH) throw new Error(`a pattern is longer than ${MAX_LENGTH} characters.`);
  const regex = meter.once(`regex ${rate} ${pattern}`, () => metered(meter, compile(meter, pattern), rate));
  meter.spend(30);
  meter.search(text.length, regex.re2().prefix.length);
  return regex;
}

function compile(meter: Meter, pattern: string): RE2JS {
  meter.spend(2000 + pattern.length * 100);
  const size = sizeOf(pattern);
  if (!(size <= MAX_SIZE))
    throw new Error(`the pattern ${show(pattern)} repeats too much. Use + or * for a large count.`);
  const count = (form: RegExp): number => pattern.match(form)?.length ?? 0;
  const tables = count(/\\p/gi);
  meter.spend(size * (tables > 0 ? 1500 : 100 + pattern.length) + tables * 15_000);
  // To ignore case, the compiler goes through a range one character at a time.
  if (/\(\?[a-zU]*i/.test(pattern)) meter.spend(count(/-(\\x\{|[\u0800-\uffff])/g) * 250_000 + count(/-/g) * 4000);
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw new Error(
      `${show(pattern)} is not an RE2 pattern (${messageOf(error)}). RE2 has no look-around or back-references.`,
    );
  }
}

/** About how long the pattern would be with its repeats written out, which is what compiling does. */
function sizeOf(pattern: string): number {
  const outer: number[] = [];
  let [size, last] = [0, 0];
  for (const [token, least, most] of pattern.replace(/\(\?[a-zU-]*\)|\\Q\\E/g, "?").matchAll(TOKEN)) {
    if (token === "(") {
      outer.push(size);
      [size, last] = [0, 0];
    } else if (token === ")") {
      last = size + 1;
      size = (outer.pop() ?? 0) + last;
    } else if (least !== undefined) {
      const more = last * Math.max(0, Number(most || least) - 1);
      [size, last] = [size + more, last + more];
    } else if ("*+?".includes(token)) [size, last] = [size + 1, last + 1];
    else {
      last = token.startsWith("\\Q") ? token.length : 1;
      size += last;
    }
  }
  return size;
}

/** Makes each visit to an instruction pay, and turns off the two short cuts whose work would go uncounted. */
function metered(meter: Meter, regex: RE2JS, rate: number): RE2JS {
  const engine = regex.re2();
  const { inst } = engine.prog;
  const cost = rate * (1 + regex.groupCount() / 16);
  Object.assign(engine, { prefilter: null, onepass: null });
  Object.defineProperty(engine.prog, "inst", {
    get() {
      meter.spend(cost);
      return inst;
    },
  });
  return regex;
}
