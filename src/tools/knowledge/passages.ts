export interface Passage {
  path: string;
  /** Of its start. */
  line: number;
  text: string;
}

const MAX_LENGTH = 1500;
/** From the best place for a cut to the worst: before a heading, between paragraphs, lines or words. */
const BREAKS = ["\n#", "\n\n", "\n", " "];

export function* passagesOf(path: string, text: string): Generator<Passage> {
  for (let start = 0, line = 1; start < text.length; ) {
    const whole = passageAt(text, start);
    const body = whole.replace(/^\n+/, "");
    if (body.trim()) yield { path, line: line + whole.length - body.length, text: body.trimEnd() };
    line += whole.split("\n").length - 1;
    start += whole.length;
  }
}

function passageAt(text: string, start: number): string {
  const window = text.slice(start, start + MAX_LENGTH);
  if (start + MAX_LENGTH >= text.length) return window;
  const cut = BREAKS.map((mark) => window.lastIndexOf(mark) + 1).find((at) => at > MAX_LENGTH / 4);
  // With no break to cut at, it must at least not end in half of a surrogate pair.
  return cut ? window.slice(0, cut) : window.replace(/\p{Cs}$/u, "");
}
