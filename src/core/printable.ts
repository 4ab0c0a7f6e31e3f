/** Whatever can move the cursor, reorder text or hide in it. The plain space is the only blank left alone. */
export const UNSEEN = /(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** What can command a terminal or reorder a line. Joiners stay, since scripts and emoji need them. */
const UNSAFE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u{E0000}-\u{E007F}]/gu;

/** Escapes as JSON does, so that escaped JSON still parses to the same value. */
function escaped(character: string): string {
  if (character === "\n") return "\\n";
  return character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");
}

/** One line in which every character can be seen: for whatever a person is asked to judge. */
export function visible(text: string): string {
  return text.replace(UNSEEN, escaped);
}

/** Prose that is safe to write to a terminal. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, escaped);
}

export function quoted(value: unknown): string {
  return visible(JSON.stringify(value));
}

export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1)}…`;
}

/** The first `length` characters, and word of how many more there were. */
export function capped(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length).toWellFormed()}\n[cut: ${text.length - length} more characters]`;
}
