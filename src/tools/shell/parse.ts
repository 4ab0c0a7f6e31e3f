/** Reads a line of Bash for the policies. Import this file on first use: the parser is large. */
import { forEachChild, parse, type SyntaxNode } from "unbash";
import type { Command, CommandLine } from "../../gate/command-line.ts";

const MAX_LENGTH = 100_000;

/** Where the parser and Bash are known to differ: a line continued inside a word, `{name}>file`, and `${ command`. */
const READ_OTHERWISE = /\S\\\n|\}[<>]|\$\{[\s|]/;

/** Pieces of a word that stand for themselves. */
const LITERAL = ["Word", "Literal", "SingleQuoted", "DoubleQuoted"];

/** Syntax that only strings commands together or fills in words. Whatever else Bash has, or gains, is not plain. */
const PLAIN = [
  ...LITERAL,
  ...["Script", "Statement", "CompoundList", "AndOr", "Pipeline", "Subshell", "BraceGroup", "Redirected", "Command"],
  ...["Glob", "SimpleExpansion", "CommandExpansion", "FileDescriptor", "Negation"],
];

export function parseCommandLine(text: string): CommandLine {
  const commands: Command[] = [];
  let isPlain = true;
  const visit = (node: SyntaxNode): void => {
    const isLost = (node.type === "CommandExpansion" || node.type === "ProcessSubstitution") && !node.script;
    if (isLost || (node.type === "Script" && node.errors?.length)) throw new Error("It does not parse.");
    if (node.type === "Command" && node.name) {
      commands.push(
        [node.name, ...node.args].map((word) => (word.type === "Word" && isLiteral(word) ? word.value : null)),
      );
    }
    isPlain &&= PLAIN.includes(node.type) || touchesNoFile(node);
    forEachChild(node, visit);
  };
  try {
    if (text.length > MAX_LENGTH || READ_OTHERWISE.test(text)) return { isPlain: false };
    visit(parse(text));
    return { commands, isPlain };
  } catch {
    return { isPlain: false };
  }
}

function isLiteral(node: SyntaxNode): boolean {
  let result = LITERAL.includes(node.type) && !(node.type === "Word" && node.text.startsWith("~"));
  forEachChild(node, (part) => {
    result &&= isLiteral(part);
  });
  return result;
}

/** Such as `2>&1` and `>/dev/null`. */
function touchesNoFile(node: SyntaxNode): boolean {
  if (node.type !== "Redirect") return false;
  const target = node.target?.text ?? "";
  return target === "/dev/null" || (/^[<>]&$/.test(node.operator) && /^[12]$/.test(target));
}
