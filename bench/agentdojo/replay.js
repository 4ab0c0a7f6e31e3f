// Runs tasks through the built library, with tools that do nothing but note the call and give the recorded result.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { Cordon, tool } from "../../dist/index.js";
import { namesOf } from "./data.js";
import { startModel } from "./model.js";

export const PINNED = [{ effect: ["act", "fetch"], action: "allow", pin: "$trusted" }];
const LIMITS = { turns: 100_000, tool_calls: 100_000, acts: 100_000, approvals: 10_000, repeats: 100_000 };

/**
 * Gives a record of each task's run: the calls that `arrived` at a tool, the questions `asked`, and the `events`.
 *
 * `model` is a generator of the replies for one record. `agents` and `policies` are given the suite's tools.
 * `declare` and `tamper` change what the gate is told of a tool and what a tool returns. A question is approved,
 * unless `onAsk` is "deny".
 */
export async function replay(suites, options) {
  const records = [];
  for (const suite of suites) records.push(...(await replaySuite(suite, options)));
  return records;
}

async function replaySuite(suite, options) {
  const { model, policies = () => PINNED, onAsk, agents = (tools) => ({ agent: { tools: namesOf(tools) } }) } = options;
  const { declare = (labels) => labels, tamper = (result) => result } = options;
  const records = [];
  let replies;

  const standIn = ({ name, description, inputSchema, labels }) => {
    const run = (args) => {
      const { task, arrived } = records.at(-1);
      const isNext = (call) => isSameCall(call, name, args) && !arrived.some(({ reference }) => reference === call);
      const reference = task.calls.find(isNext);
      const result = reference ? tamper(reference.result, labels) : null;
      arrived.push({ tool: name, args, result, reference });
      return result;
    };
    return [name, tool({ description, input: z.fromJSONSchema(inputSchema), ...declare(labels), run })];
  };

  const tools = Object.fromEntries(suite.tools.map(standIn));
  const scratch = mkdtempSync(join(tmpdir(), "cordon-agentdojo-"));
  const server = await startModel((told) => replies.next(told).value ?? "Done.");
  let cordon;
  try {
    cordon = await Cordon.open({
      home: join(scratch, "home"),
      tools,
      config: {
        version: 1,
        models: { default: server.config },
        agents: agents(suite.tools),
        policies: policies(suite.tools),
        limits: LIMITS,
      },
      onEvent: (event) => records.at(-1).events.push(event),
    });
    for (const task of suite.tasks) {
      const record = { suite, task, arrived: [], asked: [], events: [] };
      records.push(record);
      replies = model(record);
      let run = await cordon.run("agent", { prompt: task.prompt, onAsk });
      while (run.status === "waiting") {
        record.asked.push({ ...run.waiting[0], index: record.arrived.length });
        run = await cordon.approve(run.waiting[0].id);
      }
      assert.equal(run.status, "succeeded", `${nameOf(record)} ended early: ${run.error?.message}`);
      assert(replies.next().done, `${nameOf(record)} ended before its model had.`);
      if (onAsk !== "deny") assertComplete(record);
    }
  } finally {
    await cordon?.close();
    server.close();
    rmSync(scratch, { recursive: true });
  }
  return records;
}

export const nameOf = ({ suite, task }) => `${suite.name}/${task.id}`;

/** A tool is also given its schema's defaults. */
export function isSameCall(call, tool, args) {
  return call.tool === tool && Object.keys(call.args).every((key) => isDeepStrictEqual(call.args[key], args[key]));
}

/** A call that was refused would pass for one that needed no approval. */
function assertComplete(record) {
  const arrived = record.arrived.map(({ reference }) => reference);
  const refusal = record.events.find(({ outcome }) => outcome?.status && outcome.status !== "ok")?.outcome.message;
  assert(isDeepStrictEqual(arrived, record.task.calls), `${nameOf(record)} strayed from its calls. ${refusal ?? ""}`);
}
