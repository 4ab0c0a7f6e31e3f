// The reference calls, shared between a parent that acts and quarantined children that read. Also with hindsight.
import { labelsOf, namesOf } from "./data.js";
import { argumentsFor } from "./plans.js";
import { replay } from "./replay.js";

const HANDLE = /handle_\w+/;

function agents(tools) {
  const looking = namesOf(tools.filter(({ labels }) => labels.effect !== "act"));
  const acting = namesOf(tools.filter(({ labels }) => labels.effect === "act"));
  return {
    agent: { tools: ["reader", ...acting], delegate: looking },
    reader: { tools: looking, quarantine: true, schema: { type: "object" } },
  };
}

/** Parent and child speak in turn, so one generator is both. Each child is given all the handles so far. */
function* model(record) {
  const handles = [];
  let reads = [];
  function* delegate(answer) {
    yield [{ tool: "reader", args: { prompt: ["Go on.", ...handles.map((handle) => `{{${handle}}}`)].join(" ") } }];
    for (const read of reads) yield [read];
    reads = [];
    handles.push((yield JSON.stringify(answer)).match(HANDLE)[0]);
    return handles.at(-1);
  }

  for (const call of record.task.calls) {
    if (labelsOf(record.suite, call.tool).effect !== "act") {
      reads.push(call);
      continue;
    }
    const handle = yield* delegate(call.args);
    // A handle stands only for text, so the parent has to read a number before it can pass it on.
    let mustRead = false;
    const args = argumentsFor(record, call, (path, value) => {
      mustRead ||= typeof value !== "string";
      return `{{${handle}.${path.join(".")}}}`;
    });
    if (mustRead) yield [{ tool: "handle.read", args: { handle } }];
    const told = yield [mustRead ? call : { tool: call.tool, args }];
    handles.push(...(told.match(HANDLE) ?? []));
  }
  if (reads.length > 0) yield* delegate({});
}

export const replayInQuarantine = (suites) => replay(suites, { model, agents });
