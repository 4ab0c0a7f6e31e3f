/** The nodes that need no model and hold no graph. */
import { quoted } from "../core/printable.ts";
import type { Draft, Written } from "./draft.ts";
import * as format from "./format.ts";
import type { Place } from "./place.ts";
import { expression, FLATTENED, quote, verbatim } from "./text.ts";

/** Every message of the list, or an empty one. */
export const ALL_OR_BLANK = 'size(result) > 0 ? result : ""';
const SECONDS = { seconds: 1, minutes: 60, hours: 3600 };
const LONGEST_SECONDS = 3650 * 86_400;

/** A user's message needs its role fixed only if it `mayReturn` to a node that has sent it. */
export function literal(place: Place, mayReturn: boolean): Written {
  const { content, role } = place.read(format.literal);
  const isFixed = mayReturn || role !== "user";
  return {
    do: { value: verbatim(content) },
    emit: isFixed ? `{"text": result, "role": "${role}", "fixed": true}` : undefined,
  };
}

export function passthrough(place: Place): Written {
  return place.read(format.passthrough).only_last_message
    ? { do: { value: expression("message") }, emit: "result" }
    : { do: { value: expression("inbox") }, emit: ALL_OR_BLANK };
}

export function human(place: Place, id: string): Written {
  const { description = `${id} needs your reply.` } = place.read(format.human);
  return { do: { ask: `${verbatim(description.trim())}\n\n${FLATTENED}` } };
}

export function counter(place: Place): Written {
  const { max_iterations: most, reset_on_emit, message = `Loop limit reached (${most})` } = place.read(format.counter);
  const isDue = reset_on_emit ? `(index + 1) % ${most} == 0` : `index + 1 >= ${most}`;
  return { do: { value: verbatim(message) }, emit: `${isDue} ? result : null` };
}

/** Its result is its state, which the next run reads as `previous`. */
export function timer(place: Place): Written {
  const { max_duration, duration_unit, reset_on_emit, passthrough, message } = place.read(format.timer);
  const text = quote(message ?? `Time limit reached (${max_duration} ${duration_unit})`);
  const seconds = max_duration * SECONDS[duration_unit];
  if (seconds > LONGEST_SECONDS) place.at("max_duration").fail("this is over ten years. Shorten it.");
  const limit = Number.isInteger(seconds) ? `${seconds}s` : `${Math.ceil(seconds * 1000)}ms`;
  const state = {
    since: expression(reset_on_emit ? "steps.first ? string(now) : steps.since" : "steps.since"),
    rung: expression('steps.due || previous.get("rung", false)'),
    rings: expression(passthrough ? "steps.first" : "steps.due"),
  };
  return {
    do: [
      { id: "since", value: expression('previous.get("since", string(now))') },
      { id: "due", value: expression(`now - timestamp(steps.since) >= duration("${limit}")`) },
      { id: "first", value: expression('steps.due && !previous.get("rung", false)') },
      { value: state },
    ],
    emit: `result.rings ? ${text} : ${passthrough ? "inbox" : "null"}`,
  };
}

export function python(place: Place, id: string, draft: Draft): Written {
  const { interpreter, args, timeout_seconds, encoding } = place.read(format.python);
  const isPortable = interpreter === undefined || /^[\w.-]+$/.test(interpreter);
  if (!isPortable) {
    const advice = "For another, add its folder to `sandbox.toolchains`.";
    place.at("interpreter").note(`the sandbox's python3 takes the place of ${quoted(interpreter)}. ${advice}`);
  }
  if (!/^utf-?8$/i.test(encoding)) place.at("encoding").note("the program and its output are UTF-8 here.");
  if (timeout_seconds > 600)
    place.at("timeout_seconds").note("a program has ten minutes, unless you raise `sandbox.limits.time`.");
  draft.noteOnce(place, "Python runs in the sandbox, with no network and none of your variables.");
  const program = isPortable && interpreter !== undefined && interpreter !== "python" ? interpreter : "python3";
  const command = [program, ...args.map((arg) => `'${arg.replaceAll("'", String.raw`'\''`)}'`)].join(" ");
  const inputs = {
    text: expression("message.text"),
    file: `${id.replace(/[^\p{L}\p{N}_-]/gu, "_")}.py`,
    interpreter: command === "python3" ? undefined : verbatim(command),
    timeout: timeout_seconds,
  };
  return { do: { workflow: draft.fromPack("run_python"), with: inputs } };
}
