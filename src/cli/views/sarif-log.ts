/** The parts of SARIF 2.1.0 that every report has. */
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { VERSION } from "../../core/version.ts";

export type Level = "error" | "warning" | "note";

/** `described` has the text of each rule, by its id. */
export function sarifLog(described: Readonly<Record<string, string>>, results: readonly object[]): object {
  const rules = Object.entries(described).map(([id, text]) => ({ id, shortDescription: { text } }));
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "cordon", version: VERSION, rules } }, columnKind: "utf16CodeUnits", results }],
  };
}

export function sarifResult(ruleId: string, level: Level, text: string, where = ""): object {
  const location = locationOf(where);
  return { ruleId, level, message: messageOf(text), locations: location ? [location] : [] };
}

/** In SARIF, square brackets make a link. */
export function messageOf(text: string): object {
  return { text: text.replace(/\[(?=[^[]*\]\()|\](?=\()/g, "\\$&") };
}

export function locationOf(where: string): object | undefined {
  const [, file, line, column] = /^(.+):(\d+):(\d+)$/s.exec(where) ?? [];
  if (!file) return undefined;
  const uri = isAbsolute(file) ? pathToFileURL(file).href : file.split("/").map(encodeURIComponent).join("/");
  return {
    physicalLocation: { artifactLocation: { uri }, region: { startLine: Number(line), startColumn: Number(column) } },
  };
}
