// Runs with acts on three workers, while those are killed and paused, and PostgreSQL is restarted.
import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { startModel } from "../cluster/model.js";
import { withCluster, withPostgres } from "../cluster/rig.js";
import { Faults, KINDS } from "./faults.js";
import { startReceiver } from "./receiver.js";

const RUNS = Number(process.env.CORDON_BENCH_RUNS ?? 1000);
const SEED = process.env.CORDON_BENCH_SEED ?? "1";
if (!(Number.isInteger(RUNS) && RUNS >= 100)) throw new Error("CORDON_BENCH_RUNS must be a whole number, 100 or more.");
const ACTS = 3;
/** A round has one fault of each kind, and each fault has a batch of runs to hit. */
const ROUNDS = Math.ceil(RUNS / 200);
const MOST_MS = 180_000 + 600 * RUNS;
/** An act is in flight for less than this, however busy the machine. */
const FLIGHT_MS = 5000;

/** The seed settles the faults' order, victims and lengths. What they hit is up to the machine. */
const random = (...what) => Number.parseInt(hash("sha256", [SEED, ...what].join()).slice(0, 8), 16) / 2 ** 32;
const schedule = Array.from({ length: ROUNDS }, (_, round) =>
  KINDS.toSorted((a, b) => random(round, a) - random(round, b)).map((kind) => ({
    kind,
    ...Object.fromEntries(["who", "long", "when"].map((key) => [key, random(round, kind, key)])),
  })),
).flat();

const began = Date.now();
const model = await startModel();
const receiver = await startReceiver(() => 150 * random("hold", receiver.counts.size));
const act = (n) => ({
  tool: "web.request",
  with: { method: "POST", url: `http://${receiver.host}/\${{ inputs.n }}/${n}` },
});
const config = {
  ...model.config,
  web: { hosts: [receiver.host] },
  policies: [{ tool: "web.request", action: "allow" }],
  workflows: {
    job: {
      inputs: { n: { type: "string" } },
      steps: [
        { tool: "memory.put", with: { key: "${{ inputs.n }}", value: "begun" } },
        act(1),
        { agent: "helper", prompt: "2 20" },
        act(2),
        act(3),
      ],
    },
  },
};

function requireTime() {
  if (Date.now() - began > MOST_MS) throw new Error(`It did not finish within ${MOST_MS / 1000}s.`);
}

/** As any client would: a request that the server could not deal with is made again. */
async function insist(request) {
  for (; ; await sleep(200)) {
    requireTime();
    try {
      return await request();
    } catch (error) {
      if (error.status < 500) throw error;
    }
  }
}

async function listAll({ ask }, path) {
  const all = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { items, next } = await insist(() => ask(`${path}limit=1000${cursor}`));
    all.push(...items);
    cursor = next ? `&cursor=${next}` : undefined;
  }
  return all;
}

async function submit({ ask }, from, to) {
  let next = from;
  const lane = async () => {
    while (next < to) {
      const n = String(next++);
      await insist(() => ask("/v1/runs", { name: "job", inputs: { n } }, { "idempotency-key": n }));
    }
  };
  await Promise.all(Array.from({ length: 8 }, lane));
}

/** The operator's part. A frozen process may be just about to send, so "not applied" waits until it has gone on. */
async function resolve({ ask }, { id, args }, faults) {
  const path = new URL(args.url).pathname;
  if (!receiver.counts.has(path)) await Promise.all(faults.paused.values());
  for (; ; await sleep(500)) {
    requireTime();
    const applied = receiver.counts.has(path);
    const status = await ask(`/v1/uncertain/${id}`, { applied }).then(
      () => 200,
      (error) => (/already been decided/.test(error.message) ? 200 : error.status),
    );
    if (status === 200 || status === 404) return applied;
  }
}

/** Resolves, once every run has ended, to how each uncertain act was resolved. */
async function attend(cluster, faults, isOver) {
  const resolving = new Map();
  for (let left = 1; left > 0; await sleep(1000)) {
    const wasOver = isOver();
    for (const { run, wait } of await listAll(cluster, "/v1/waits?")) {
      if (wait.kind !== "uncertain") throw new Error(`A run waits for ${JSON.stringify(wait)}.`);
      if (resolving.has(wait.id)) continue;
      const resolved = resolve(cluster, wait, faults).then((applied) => ({ ...wait, run: run.id, applied }));
      resolved.catch(() => undefined);
      resolving.set(wait.id, resolved);
    }
    if (wasOver) left = (await listAll(cluster, "/v1/runs?")).filter(({ status }) => /ing$/.test(status)).length;
  }
  return Promise.all(resolving.values());
}

async function torment(cluster, faults) {
  for (const [i, fault] of schedule.entries()) {
    const [from, to] = [i, i + 1].map((n) => Math.floor((n * RUNS) / schedule.length));
    const strike = async () => {
      const due = ACTS * (from + (to - from) * (0.1 + 0.3 * fault.when));
      // Earlier runs that are held up count against this, so it does not wait for long.
      const since = receiver.counts.size;
      while (receiver.counts.size < Math.min(due, since + ACTS * (to - from) * 0.5)) await sleep(5).then(requireTime);
      await faults.inflict(fault);
      const { kind, caught } = faults.done.at(-1);
      console.log(`${String(Math.round((Date.now() - began) / 1000)).padStart(4)}s  ${kind}, with ${caught} in flight`);
    };
    await Promise.all([submit(cluster, from, to), strike()]);
  }
  await Promise.all(faults.paused.values());
}

/** Whether the act's intent was recorded by a fault's victim, just before that fault or during it. */
async function isExplained({ ask }, wait, faults) {
  const { events } = await ask(`/v1/runs/${wait.run}/journal`);
  const opened = events.find((event) => event.type === "wait.opened" && event.wait.id === wait.id);
  const { time, once } = events.findLast(
    ({ type, at, seq }) => type === "tool.intent" && at === opened.at && seq < opened.seq,
  );
  return faults.done.some(
    ({ pid = once.sender.pid, from, until }) => pid === once.sender.pid && time > from - FLIGHT_MS && time <= until,
  );
}

/** Each worker is given a turn alone, to show that it still hears of runs. */
async function deafWorkers({ ask }, { workers }) {
  const deaf = [];
  for (const worker of workers) {
    const others = workers.filter((other) => other !== worker);
    for (const other of others) other.signal("SIGSTOP");
    const { status } = await ask("/v1/runs?wait=20", { name: "helper", prompt: "1 0" });
    for (const other of others) other.signal("SIGCONT");
    if (status !== "succeeded") deaf.push(worker.name);
  }
  return deaf;
}

function check(what, wrong) {
  console.log(`${wrong.length === 0 ? "met   " : "MISSED"} ${what}`);
  for (const each of wrong.slice(0, 10)) console.log(`         ${JSON.stringify(each)}`);
  return wrong.length === 0;
}

async function judge(postgres, cluster, faults, uncertain) {
  const runs = await listAll(cluster, "/v1/runs?");
  const paths = Array.from({ length: RUNS * ACTS }, (_, i) => `/${Math.floor(i / ACTS)}/${(i % ACTS) + 1}`);
  const unexplained = [];
  for (const wait of uncertain) if (!(await isExplained(cluster, wait, faults))) unexplained.push(wait);
  const verified = JSON.parse(await cluster.cli("audit", "verify", "--json").catch(({ stdout }) => stdout));
  const listening = await postgres.query(
    "SELECT FROM pg_stat_activity WHERE query ~* 'listen' AND pid != pg_backend_pid()",
  );
  const total = (kind, key) => faults.done.reduce((sum, it) => sum + (it.kind === kind ? (it[key] ?? 0) : 0), 0);
  const applied = uncertain.filter((wait) => wait.applied).length;

  console.table(Object.fromEntries(KINDS.map((it) => [it, { faults: ROUNDS, "runs in flight": total(it, "caught") }])));
  console.log(
    `Seed ${SEED}: ${runs.length} runs and ${receiver.counts.size} acts in ${Math.round((Date.now() - began) / 1000)}s.`,
  );
  console.log(`${total("pause", "takenOver")} runs were taken over from a paused worker.`);
  console.log(`${uncertain.length} acts were uncertain: ${applied} applied, and ${uncertain.length - applied} not.`);
  console.log(`${verified.events} events were verified.`);
  const results = [
    check(
      "no act arrived twice",
      [...receiver.counts].filter(([, count]) => count > 1),
    ),
    check(
      "every act arrived",
      paths.filter((path) => !receiver.counts.has(path)),
    ),
    check("each request began one run", runs.length === RUNS ? [] : [runs.length]),
    check(
      "every run succeeded",
      runs.filter(({ status }) => status !== "succeeded").map(({ id, error }) => [id, error]),
    ),
    check("only acts in flight at a fault were uncertain", unexplained),
    check("every chain verifies", verified.ok && verified.runs === runs.length ? [] : [verified]),
    check(
      "each kind of fault hit runs in flight",
      KINDS.filter((kind) => total(kind, "caught") === 0),
    ),
    check("a paused worker lost its leases", total("pause", "takenOver") > 0 ? [] : ["none"]),
    check("a fault came between an act and its record", applied > 0 ? [] : ["none"]),
    check("every worker listens again", listening.length === faults.workers.length ? [] : [listening.length]),
    check("every worker still takes runs", await deafWorkers(cluster, faults)),
  ];
  if (results.includes(false)) throw new Error("The fault run failed.");
}

try {
  await withPostgres((postgres) =>
    withCluster(postgres, config, async (cluster) => {
      const faults = new Faults(postgres, cluster);
      await faults.startWorkers();
      let isOver = false;
      const tormenting = torment(cluster, faults).then(() => {
        isOver = true;
      });
      const [uncertain] = await Promise.all([attend(cluster, faults, () => isOver), tormenting]);
      await judge(postgres, cluster, faults, uncertain);
    }),
  );
} catch (error) {
  console.error(error);
  // Requests that are being made again would keep it alive until its time is up.
  process.exit(1);
}
model.close();
receiver.close();
