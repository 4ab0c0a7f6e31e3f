import wrapAnsi from "wrap-ansi";

/** The last column is left free, since terminals differ in what they do once it is full. */
export function widthOf({ columns }: NodeJS.WriteStream): number {
  return Math.max(20, (columns || 80) - 1);
}

export function wrapped(text: string, width: number, { trim = true } = {}): string[] {
  return wrapAnsi(text, Math.max(1, width), { hard: true, trim }).split("\n");
}

/** What runs over keeps its line's indent, so that nothing quoted can reach the margin and pass for a heading. */
export function folded(text: string, width: number): string {
  const fold = (line: string): string[] => {
    const indent = " ".repeat(line.length - line.trimStart().length);
    return wrapped(line.trimStart(), width - indent.length).map((part) => indent + part);
  };
  return text.split("\n").flatMap(fold).join("\n");
}
