// A user's program: `node program.js METHOD JSON...` calls that method, and prints the result. Its acts go to acts.txt.
import { appendFileSync } from "node:fs";
import { Cordon, tool } from "cordon-runtime";
import { z } from "zod";

const act = (name) =>
  tool({
    description: `Makes a ${name}`,
    input: z.object({ text: z.string() }),
    returns: [],
    run({ text }) {
      appendFileSync("acts.txt", `${name} ${text}\n`);
      if (name === process.env.DIE_AFTER) process.kill(process.pid, "SIGKILL");
      return `${name} done`;
    },
  });

const chart = tool({
  description: "Draws a chart",
  input: z.object({}),
  effect: "read",
  returns: [],
  run: () => new Blob(["A chart."], { type: "text/plain" }),
});

const tools = { note: act("note"), mail: act("mail"), pay: act("pay"), chart };
const cordon = await Cordon.open({ config: "program.yaml", tools });
const [method, ...args] = process.argv.slice(2);
console.log(JSON.stringify(await cordon[method](...args.map((text) => JSON.parse(text)))));
await cordon.close();
