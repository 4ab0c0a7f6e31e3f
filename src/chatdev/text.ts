/** Pieces of Cordon's expressions and templates. */

export const FLATTENED = expression(
  String.raw`inbox.map(m, "=== INPUT FROM %s (%s) ===\n\n%s".format([m.from, m.role, m.text])).join("\n\n")`,
);

export function expression(source: string): string {
  return `\${{ ${source} }}`;
}

/** A string in an expression. A raw one is easier to read where there are backslashes. */
export function quote(text: string): string {
  // An `if` or an `emit` with these characters in it would be taken for a template.
  if (text.includes("${{")) return JSON.stringify(text).replaceAll("${{", String.raw`$\u007b{`);
  return text.includes("\\") && /^[^"\p{C}]*[^"\p{C}\\]$/u.test(text) ? `r"${text}"` : JSON.stringify(text);
}

/** A template that gives just this text. */
export function verbatim(text: string): string {
  return text.replaceAll("${{", () => expression('"${{"'));
}
