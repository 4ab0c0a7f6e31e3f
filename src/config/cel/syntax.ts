import { parse } from "@bufbuild/cel";
import { messageOf } from "../../core/errors.ts";
import { endOfString } from "./quotes.ts";

export type Expr = ReturnType<typeof parse>["expr"];
export type Node<Case> = Extract<Expr["exprKind"], { case: Case }>["value"];

export const MAX_CHAIN = 250;
const MAX_LENGTH = 10_000;
const MAX_BRACKETS = 32;
/** The parser is quadratic in a run of white space. */
const MAX_SPACES = 200;
/** The parser recurses on each `?`. */
const MAX_CONDITIONALS = 100;

/** Habits from other languages and from word processors, which the parser reports at the wrong place or not by name. */
const SLIPS: readonly (readonly [RegExp, string])[] = [
  [/[“”„‘’]/, "it has curly quotes. Use straight ones."],
  [/\u00a0/, "it has a no-break space. Use a plain one."],
  [/(?<![=!<>])=(?!=)|===/, "to compare, write == or !=."],
  [/(?<![\w.])(and|or|not) /, "write &&, || and ! for and, or and not."],
];

export function parseCel(source: string): Expr {
  requireModest(source);
  try {
    return parse(source).expr;
  } catch (error) {
    // The parser ran out of stack on a chain far longer than `compile` would take.
    if (error instanceof RangeError) throw tooMany(`${MAX_CHAIN} chained operations`);
    const advice = 'reserved keyword. For a key of that name, write x["in"] and not x.in.';
    throw new Error(slipIn(source) ?? messageOf(error).replace(/reserved keyword$/, advice));
  }
}

function slipIn(source: string): string | undefined {
  const code = source.replace(/"(\\.|[^"\\])*"?|'(\\.|[^'\\])*'?|\/\/.*/g, '""');
  return SLIPS.find(([form]) => form.test(code))?.[1];
}

export function tooMany(what: string): Error {
  return new Error(`the expression has more than ${what}. Split it into steps.`);
}

function requireModest(source: string): void {
  if (source.length > MAX_LENGTH) throw tooMany(`${MAX_LENGTH} characters`);
  let [brackets, spaces, conditionals] = [0, 0, 0];
  for (let i = 0; i < source.length; i++) {
    const char = source.charAt(i);
    spaces = " \t\n\f\r".includes(char) ? spaces + 1 : 0;
    if (spaces > MAX_SPACES) throw tooMany(`${MAX_SPACES} spaces in a row`);
    if (source.startsWith("//", i)) i += source.slice(i).search(/[\r\n]|$/) - 1;
    else if (char === '"' || char === "'") i = endOfString(source, i) - 1;
    else if (")]}".includes(char)) brackets--;
    else if ("([{".includes(char) && ++brackets > MAX_BRACKETS) throw tooMany(`${MAX_BRACKETS} levels of brackets`);
    else if (char === "?" && ++conditionals > MAX_CONDITIONALS) throw tooMany(`${MAX_CONDITIONALS} conditionals`);
  }
}
