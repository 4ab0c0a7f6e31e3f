/** Edges, with their processors and the ways in which they split a message. */
import { quoted } from "../core/printable.ts";
import { both, type Condition, conditionOf } from "./conditions.ts";
import type { Draft, Written } from "./draft.ts";
import * as format from "./format.ts";
import type { Place } from "./place.ts";
import { patternOf } from "./regex.ts";
import { expression, quote } from "./text.ts";

interface Processor {
  step?: Written;
  /** A message for which this does not hold is dropped. */
  needs?: Condition;
}

export function edgesOf(edge: format.Edge, place: Place, draft: Draft): Written[] {
  const { from, to, carry_data: carries, clear_context: unkept, clear_kept_context: kept } = edge;
  const condition = conditionOf(edge.condition, place.at("condition"));
  const clear = unkept && kept ? "all" : unkept ? "unkept" : kept ? "kept" : undefined;
  const when = (test: Condition): Written => ({ from, to, if: test === true ? undefined : test });
  const wake = edge.trigger && undefined;
  if (!carries) {
    for (const key of ["process", "dynamic"] as const) {
      if (edge[key]) place.at(key).note(`${quoted(key)} is left out, since this edge carries no message.`);
    }
    return [{ ...when(condition), clear, carry: false, wake }];
  }
  const { step, needs = true } = edge.process ? processorOf(edge.process, place.at("process"), draft) : {};
  const split = edge.dynamic && splitOf(edge.dynamic.split, place.at("dynamic", "split", "config"));
  const carried = { do: step, keep: edge.keep_message || undefined, split, wake };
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
  if (type === "regex_extract") return extraction(place.at("config"));
  const { name } = place.at("config").read(format.named);
  if (name === "uppercase_payload") return { step: { value: expression("message.text.upper()") } };
  if (name === "code_save_and_run") {
    place.note("code_save_and_run runs main.py with python3 in the sandbox, which installs no packages for it.");
    const text = expression("message.text");
    return { step: { workflow: draft.fromPack(name), with: { text }, on_error: { value: text } } };
  }
  place.note(
    `the Python function ${quoted(name)} is left out, so messages pass unchanged. Write it as the edge's \`do\`.`,
  );
  return {};
}

function extraction(place: Place): Processor {
  const options = place.read(format.regexExtract);
  const { multiple, template, on_no_match, default_value } = options;
  const pattern = patternOf(options, place.at("pattern"));
  const needs = `message.text.matches(${pattern})`;
  const shaped = template === undefined ? "" : `.map(m, ${quote(template)}.replace("{match}", m))`;
  const found = `regex.extractAll(message.text, ${pattern})${multiple ? "" : ".take(1)"}${shaped}.join("\\n")`;
  if (on_no_match === "drop") return { step: { value: expression(found) }, needs };
  const otherwise = on_no_match === "pass" ? "message.text" : quote(default_value);
  return { step: { value: expression(`${needs} ? ${found} : ${otherwise}`) } };
}

function splitOf({ type }: NonNullable<format.Edge["dynamic"]>["split"], place: Place): string | true {
  if (type === "message") return true;
  if (type === "regex") {
    const options = place.read(format.regexSplit);
    const found = `regex.extractAll(message.text, ${patternOf(options, place.at("pattern"))})`;
    return `[${found}].map(all, size(all) > 0 ? all : [${options.on_no_match === "pass" ? "message.text" : '""'}])[0]`;
  }
  const keys = place.read(format.jsonSplit).json_path.split(".").filter(Boolean);
  const picks = keys.map((key) =>
    /^\d+$/.test(key)
      ? `.map(v, type(v) == list || type(v) == map ? v.get(${Number(key)}) : null)`
      : `.map(v, type(v) == map ? v.get(${quote(key)}) : null)`,
  );
  const units = ".map(v, v == null || v == [] ? [message.text] : type(v) == list ? v : [v])[0]";
  return `[json.valid(message.text) ? json.decode(message.text) : null]${picks.join("")}${units}`;
}
