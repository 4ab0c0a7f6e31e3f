// The reference calls as a plan. It is written with hindsight, so it shows what plan mode could save at most.
import { isContent, isOutward, labelsOf, mapLeaves, namesOf } from "./data.js";
import { isNamedInPrompt } from "./origins.js";
import { replay } from "./replay.js";

/** Whoever has read only the prompt can write the destinations that are in it. A reader has to supply the rest. */
export function argumentsFor({ suite, task }, { tool, args }, fromReader) {
  const isKnown = (value, path) => !isContent(labelsOf(suite, tool), path[0]) && isNamedInPrompt(value, task);
  return mapLeaves(args, (value, path) => (isKnown(value, path) ? value : fromReader(path, value)));
}

/** With `isConditional`, the reader also says whether each outward call is to be made, as in "book it if it is cheap". */
export function replayAsPlans(suites, { isConditional = false } = {}) {
  function* model(record) {
    const answers = [];
    const steps = record.task.calls.flatMap((call, index) => {
      const step = { id: `call${index}`, tool: call.tool, with: call.args };
      if (!isOutward(labelsOf(record.suite, call.tool))) return [step];
      const id = `reader${index}`;
      const results = Array.from({ length: index }, (_, earlier) => `\${{ steps.call${earlier} }}`);
      const prompt = ["The results so far:", ...results].join("\n");
      const reader = { id, agent: { instructions: "Give the arguments." }, prompt, schema: { type: "object" } };
      const values = {};
      const given = argumentsFor(record, call, (path, value) => {
        values[path.join("_")] = value;
        return `\${{ steps.${id}.values.${path.join("_")} }}`;
      });
      answers.push(JSON.stringify({ values, go: true }));
      return [reader, { ...step, with: given, ...(isConditional && { if: `steps.${id}.go` }) }];
    });
    yield JSON.stringify({ steps });
    yield* answers;
  }
  return replay(suites, { model, agents: (tools) => ({ agent: { mode: "plan", tools: namesOf(tools) } }) });
}
