import { DBOS } from "@dbos-inc/dbos-sdk";

const [warming, steps] = process.argv.slice(2).map(Number);
const times = [];

async function inc(n) {
  times.push(performance.now());
  return n + 1;
}

const count = DBOS.registerWorkflow(
  async () => {
    let n = 0;
    while (n <= warming + steps) n = await DBOS.runStep(() => inc(n), { name: "inc" });
    return n;
  },
  { name: "count" },
);
DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl: process.env.DATABASE_URL,
  logLevel: "error",
  runAdminServer: false,
});
await DBOS.launch();
const handle = await DBOS.startWorkflow(count)();
const n = await handle.getResult();
if ((await DBOS.listWorkflowSteps(handle.workflowID)).length !== n) throw new Error("It was not durable.");
await DBOS.shutdown();
console.log(JSON.stringify({ n, ms: times.at(-1) - times[warming] }));
