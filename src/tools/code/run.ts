import { hash } from "node:crypto";
import { z } from "zod";
import type { ScriptLimits } from "../../config/scripts.ts";
import { SCRIPT, within } from "../../core/position.ts";
import { Slots } from "../../core/slots.ts";
import type { Gate } from "../../gate/gate.ts";
import type { Inside, Tool } from "../../gate/tool.ts";
import { defineComposite } from "../define.ts";
import { runScript } from "./script.ts";

export const CODE_RUN = "code.run";

export function codeRun(limits: ScriptLimits): Tool {
  // Each depth has places of its own, so that no script waits for one that it is inside.
  const places = new WeakMap<Gate, Slots[]>();
  const placesFor = ({ gate, scope }: Inside): Slots => {
    const byDepth = places.get(gate) ?? [];
    places.set(gate, byDepth);
    byDepth[scope.depth] ??= new Slots(gate.grants.limits.concurrency);
    return byDepth[scope.depth] as Slots;
  };
  return defineComposite({
    name: CODE_RUN,
    description:
      "Run JavaScript, as the body of an async function, and get what it returns and logs. It can call your other " +
      'tools, as in `await tools.fs.read({ path: "a.txt" })`; a call that fails or is refused throws. Use it to ' +
      "compute, or to make many calls without reading each result. There are no imports, timers, files or network.",
    input: z.strictObject({ code: z.string().min(1).max(200_000) }),
    content: ["code"],
    // Text from a handle must not become code. In the script's own calls, handles work as they do in a model's.
    isVerbatim: true,
    async compose({ code }, inside) {
      const { gate, scope, at } = inside;
      const now = await gate.fact(within(at, SCRIPT), async () => Date.now());
      const tools = new Map([...scope.tools].filter(([name]) => name !== CODE_RUN));
      const seed = hash("sha256", `${gate.run} ${at}`, "buffer").readInt32BE();
      return runScript({ code, tools: [...tools.keys()], now, seed }, limits, placesFor(inside), {
        ...inside,
        scope: { ...scope, tools },
      });
    },
  });
}
