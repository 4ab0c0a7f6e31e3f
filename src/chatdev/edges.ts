/** Edges, with their processors and the ways in which they split a message. */
import { quoted } from "../core/printable.ts";
import { both, type Condition, conditionOf } from "./conditions.ts";
import type { Draft, Written } from "./draft.ts";
import * as format from "./format.ts";
import type { Place } from "./place.ts";
import { flagsOf, needsPython, patternOf } from "./regex.ts";
import { expression, quote, verbatim } from "./text.ts";

type Split = NonNullable<format.Edge["dynamic"]>["split"];

interface Processor {
  steps?: Written[];
  /** A message for which this does not hold is dropped. */
  needs?: Condition;
}

export function edgesOf(edge: format.Edge, place: Place, draft: Draft): Written[] {
  const { from, to, carry_data: carries, clear_context: unkept, clear_kept_context: kept } = edge;
  const condition = conditionOf(edge.condition, place.at("condition"));
  const clear = unkept && kept ? "all" : unkept ? "unkept" : kept ? "kept" : undefined;
  const when = (test: Condition): Written => ({ from, to, if: test === true ? undefined : test });
  const wake = edge.trigger ? undefined : false;
  if (!carries) {
    for (const key of ["process", "dynamic"] as const) {
      if (edge[key]) place.at(key).note(`${quoted(key)} is left out, since this edge carries no message.`);
    }
    return [{ ...when(condition), clear, carry: false, wake }];
  }
  const { steps = [], needs = true } = edge.process ? processorOf(edge.process, place.at("process"), draft) : {};
  const text = steps.length > 0 ? "steps.processed" : "message.text";
  const { split, finder } = edge.dynamic
    ? splitOf(edge.dynamic.split, text, place.at("dynamic", "split", "config"), draft)
    : {};
  const all = finder
    ? [...steps.map((step, i) => (i === steps.length - 1 ? { id: "processed", ...step } : step)), ...finder]
    : steps;
  const carried = { do: all.length > 1 ? all : all[0], keep: edge.keep_message || undefined, split, wake };
  // The inbox is cleared even for a message that is then dropped.
  if (clear && needs !== true) {
    return [
      { ...when(condition), clear, carry: false, wake: false },
      { ...when(both(condition, needs)), ...carried },
    ];
  }
  return [{ ...when(both(condition, needs)), clear, ...carried }];
}

function processorOf({ type }: NonNullable<format.Edge["process"]>, place: Place, draft: Draft): Processor {
  if (type === "regex_extract") return extraction(place.at("config"), draft);
  const { name } = place.at("config").read(format.named);
  if (name === "uppercase_payload") return { steps: [{ value: expression("message.text.upper()") }] };
  if (name === "code_save_and_run") {
    place.note("code_save_and_run runs main.py with python3 in the sandbox, which installs no packages for it.");
    const text = expression("message.text");
    return { steps: [{ workflow: draft.fromPack(name), with: { text }, on_error: { value: text } }] };
  }
  place.note(
    `the Python function ${quoted(name)} is left out, so messages pass unchanged. Write it as the edge's \`do\`.`,
  );
  return {};
}

function extraction(place: Place, draft: Draft): Processor {
  const options = place.read(format.regexExtract);
  const { multiple, template, on_no_match, default_value } = options;
  const shaped = template === undefined ? "" : `.map(m, ${quote(template)}.replace("{match}", m))`;
  const joined = (matches: string): string => `${matches}${multiple ? "" : ".take(1)"}${shaped}.join("\\n")`;
  const otherwise = on_no_match === "pass" ? "message.text" : quote(default_value);
  if (on_no_match !== "drop" && needsPython(options)) {
    const value = expression(`size(steps.matches) > 0 ? ${joined("steps.matches")} : ${otherwise}`);
    return { steps: [{ id: "matches", ...inPython(options, "message.text", place, draft) }, { value }] };
  }
  const pattern = patternOf(options, place.at("pattern"));
  const needs = `message.text.matches(${pattern})`;
  const found = joined(`regex.extractAll(message.text, ${pattern})`);
  if (on_no_match === "drop") return { steps: [{ value: expression(found) }], needs };
  return { steps: [{ value: expression(`${needs} ? ${found} : ${otherwise}`) }] };
}

function inPython(options: format.RegexOptions, text: string, place: Place, draft: Draft): Written {
  place.at("pattern").note("this pattern is beyond RE2, so python3 matches it in the sandbox.");
  const pattern = verbatim((flagsOf(options) && `(?${flagsOf(options)})`) + options.pattern);
  return {
    workflow: draft.fromPack("find_all"),
    with: { text: expression(text), pattern, group: options.group && verbatim(options.group) },
  };
}

/** With a `finder`, those steps turn the message, whose text is `text`, into the list of its units. */
function splitOf(
  { type }: Split,
  text: string,
  place: Place,
  draft: Draft,
): { split?: string | true; finder?: Written[] } {
  if (type === "message") return { split: true };
  if (type === "json_path") return { split: byJsonPath(place) };
  const options = place.read(format.regexSplit);
  const orWhole = (whole: string): string => `size(all) > 0 ? all : [${options.on_no_match === "pass" ? whole : '""'}]`;
  if (needsPython(options)) {
    const units = { value: expression(`[steps.units].map(all, ${orWhole(text)})[0]`) };
    return { split: "message.value", finder: [{ id: "units", ...inPython(options, text, place, draft) }, units] };
  }
  const found = `regex.extractAll(message.text, ${patternOf(options, place.at("pattern"))})`;
  return { split: `[${found}].map(all, ${orWhole("message.text")})[0]` };
}

function byJsonPath(place: Place): string {
  const keys = place.read(format.jsonSplit).json_path.split(".").filter(Boolean);
  if (keys[0]?.startsWith("$") || keys.some((key) => key.includes("["))) {
    place
      .at("json_path")
      .note("`$` and brackets are taken as part of a key, as in ChatDev. Write a path as items.0.name.");
  }
  const picks = keys.map((key) =>
    /^\d+$/.test(key)
      ? `.map(v, type(v) == list || type(v) == map ? v.get(${Number(key)}) : null)`
      : `.map(v, type(v) == map ? v.get(${quote(key)}) : null)`,
  );
  const units = ".map(v, v == null || v == [] ? [message.text] : type(v) == list ? v : [v])[0]";
  return `[json.valid(message.text) ? json.decode(message.text) : null]${picks.join("")}${units}`;
}
