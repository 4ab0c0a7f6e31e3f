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
    const window = text.slice(start, start + MAX_LENGTH);
    const cuts = start + MAX_LENGTH < text.length ? BREAKS.map((mark) => window.lastIndexOf(mark) + 1) : [];
    const whole = window
      .slice(
        0,
        cuts.find((cut) => cut > MAX_LENGTH / 4),
      )
      .replace(/(?<=.)\p{Cs}$/su, "");
    const body = whole.replace(/^\n+/, "");
    if (body.trim()) yield { path, line: line + whole.length - body.length, text: body.trimEnd() };
    line += whole.split("\n").length - 1;
    start += whole.length;
  }
}
