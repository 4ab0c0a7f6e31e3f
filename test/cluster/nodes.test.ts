/** Two servers that drive nothing, and workers, each with a home of its own. The cases share them, and go in order. */
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { REVISION } from "../../src/core/version.ts";
import { queueOf } from "../../src/store/routing.ts";
import { HOOK, SECRET, signed } from "../triggers/support.ts";
import { cluster } from "./support.ts";

const QUEUE = 12;
const write = (path, content) => ({ tool: "fs.write", with: { path, content } });

function files(host) {
  const post = (path) => ({ tool: "web.request", with: { method: "POST", url: `http://${host}/${path}` } });
  const named = { inputs: { path: { type: "string" } }, steps: [post("${{ inputs.path }}")] };
  const config = {
    version: 1,
    server: { running: 0, queue: QUEUE, drain: "1ms", requests_per_minute: 100_000 },
    workspace: { path: ".." },
    web: { hosts: [host] },
    workers: { boxes: { run: "boxed-*" }, absent: { run: "nobodys" } },
    models: {
      default: { provider: "scripted", script: "talk.yaml", max_output_tokens: 10 },
      editing: { provider: "scripted", script: "edit.yaml" },
    },
    agents: { talker: {}, "boxed-talker": {}, "boxed-editor": { model: "editing", tools: ["fs.*"] } },
    workflows: {
      quick: { steps: [{ value: 1 }] },
      nobodys: { steps: [{ value: 1 }] },
      call: named,
      "boxed-call": named,
      guarded: { steps: [post("guarded"), { ask: "Go on?" }] },
      spend: { steps: [post("together"), post("spend")] },
      halted: { steps: [post("halted-1"), post("halted-2")] },
      handed: { steps: [post("handed-1"), post("handed-2")] },
      "boxed-edit": { steps: [write("work/notes.txt", "new\n"), { ask: "More?" }, write("work/more.txt", "more\n")] },
      "boxed-slow": { steps: [write("work/slow.txt", "1"), post("slow"), write("work/slower.txt", "2")] },
      "boxed-look": { steps: [{ tool: "fs.list", with: { path: "." } }] },
      "boxed-late": { steps: [write("work/late.txt", "the run's\n")] },
    },
    triggers: {
      hook: { ...HOOK, run: "quick" },
      clock: {
        every: "1s",
        run: "call",
        inputs: { path: "tick/${{ payload.time }}" },
        overlap: "allow",
        budget: { runs: 3, period: "1d" },
      },
    },
    budgets: [{ per: "principal", principal: "thrifty", period: "1d", tokens: 2000 }],
    policies: [
      { tool: "web.request", caller: "guarded", action: "ask" },
      {
        name: "five",
        tool: "web.request",
        when: "args.url.endsWith('/spend')",
        action: "allow",
        quota: { max: 5, period: "1d" },
      },
      { tool: "web.request", action: "allow" },
    ],
  };
  return {
    "cluster.yaml": config,
    "talk.yaml": ["Hello."],
    "edit.yaml": [
      { calls: [{ tool: "fs.write", args: { path: "work/chat.txt", content: "kept\n" } }] },
      "Written.",
      "Nothing more.",
      { calls: [{ tool: "fs.write", args: { path: "work/chat-2.txt", content: "too\n" } }] },
      "Written too.",
    ],
    "notes.txt": "old\n",
  };
}

let [scene, servers, workers, boxes, a, b] = [];
const bootBoxes = async () => (boxes = await scene.worker("boxes", "--tag", "boxes", "--running", "1"));
const inWorkspace = (name) => join(scene.directory, name);
const rowOf = async (run) => (await scene.sql("SELECT * FROM runs WHERE id = ?", run))[0];
const jobsOf = (run) => scene.sql(`SELECT state FROM ${scene.jobs} WHERE data->>'run' = ?`, run);
const drivenBy = (worker, run) => worker.output.stderr.includes(run);

/** Makes a run due with no wake-up, and waits for it. The default workers have then swept at least once. */
async function sweep() {
  const { id } = await a.run("guarded");
  await scene.sql("UPDATE runs SET wake_at = 1 WHERE id = ?", id);
  await expect.poll(async () => (await scene.types(id)).filter((type) => type === "run.resumed")).toHaveLength(2);
}

beforeAll(async () => {
  scene = await cluster(files, { HOOK_SECRET: SECRET });
  [servers, workers] = await Promise.all([
    Promise.all(["a", "b"].map(scene.server)),
    Promise.all(["w1", "w2"].map((name) => scene.worker(name, "--running", `${QUEUE / 2}`))),
  ]);
  [a, b] = await scene.as("olga", servers);
});
afterAll(() => scene?.close());

describe("any node", () => {
  test("takes an approval, streams the events, and cancels", async () => {
    const { id, waiting } = await a.run("guarded");
    const heard = Readable.from(b.events(id, { until: "end" })).toArray();
    expect(await b.approve(waiting[0].id)).toMatchObject({ waiting: [{ kind: "question" }] });
    expect(await b.cancel(id)).toMatchObject({ status: "cancelled" });
    expect((await heard).map(({ type }) => type)).toEqual(await scene.types(id));
    expect(scene.service.count("/guarded")).toBe(1);
  });

  test("cancels a run in the middle of a worker's call", async () => {
    scene.service.shut("/stuck");
    const { id } = await a.start("call", { inputs: { path: "stuck" } });
    await expect.poll(() => scene.service.count("/stuck")).toBe(1);
    expect(await b.cancel(id)).toMatchObject({ status: "cancelled", waiting: [{ kind: "uncertain" }] });
  });

  test("refuses a token that another has revoked", async () => {
    const [first, second] = await scene.as("rita", servers);
    await second.call("GET /v1/me", {});
    await a.call("DELETE /v1/tokens/:id", { id: first.id });
    await expect(second.call("GET /v1/me", {})).rejects.toMatchObject({ code: "unauthenticated" });
  });
});

describe("a trigger fires once for the cluster", () => {
  test("a webhook that is delivered to both servers", async () => {
    const deliver = ({ url }, id) =>
      fetch(`${url}/hooks/hook`, { method: "POST", body: "{}", headers: signed("{}", { id }) });
    const replies = await Promise.all(["1", "2", "3"].flatMap((id) => servers.map((server) => deliver(server, id))));
    expect(replies.every(({ ok }) => ok)).toBe(true);
    const count = (more) => scene.home.store.runs.count({ principal: "trigger:hook", ...more });
    await expect.poll(() => count({ status: "succeeded" })).toBeGreaterThanOrEqual(3);
    await sweep();
    expect(await count()).toBe(3);
  });

  test("a clock", async () => {
    const ticks = () => scene.service.calls.filter((path) => path.startsWith("/tick/"));
    await expect.poll(ticks).toHaveLength(3);
    expect(new Set(ticks()).size).toBe(3);
  });
});

test("a quota holds when two workers reach for it at once", async () => {
  const [open, clients] = [scene.service.shut("/together"), await scene.as("quinn", servers)];
  const runs = Promise.all(Array.from({ length: QUEUE }, (_, i) => clients[i % 2].run("spend")));
  // Neither worker has room for more than half of them.
  await expect.poll(() => scene.service.count("/together")).toBe(QUEUE);
  open();
  expect((await runs).filter(({ status }) => status === "waiting")).toHaveLength(QUEUE - 5);
  expect(scene.service.count("/spend")).toBe(5);
});

describe("a wake-up", () => {
  test("that comes twice, or late, is harmless, and one that is lost is made up for", async () => {
    const open = scene.service.shut("/once");
    const { id } = await a.start("call", { inputs: { path: "once" } });
    await expect.poll(() => scene.service.count("/once")).toBe(1);
    const wakeUp = { queue: queueOf(await rowOf(id)), run: id, at: 0, priority: 0 };
    const repeat = async () => {
      for (let i = 0; i < 4; i++) await scene.database.write((sql) => sql.enqueue(wakeUp), []);
      await expect.poll(async () => (await jobsOf(id)).every(({ state }) => state === "completed")).toBe(true);
    };
    await repeat();
    open();
    await scene.reaches(id, "succeeded");
    const journal = await scene.types(id);
    await repeat();
    await sweep();
    expect(await scene.types(id)).toEqual(journal);
    expect(scene.service.count("/once")).toBe(1);
  });

  test("is enqueued only if its transaction commits", async () => {
    const send = (run, then) =>
      scene.database.write((sql) => sql.enqueue({ queue: "unheard", run, at: 0, priority: 0 }).then(then), []);
    await send("run_kept");
    await expect(send("run_dropped", () => Promise.reject(new Error("undone")))).rejects.toThrow("undone");
    expect([await jobsOf("run_kept"), await jobsOf("run_dropped")]).toEqual([[{ state: "created" }], []]);
  });
});

test("a stop holds on every node, and leaves the workers at rest", async () => {
  scene.service.shut("/halted-1");
  const { id } = await a.start("halted");
  await expect.poll(() => scene.service.count("/halted-1")).toBe(1);
  await b.call("PUT /v1/stop", { stopped: true });
  try {
    await expect(a.start("quick")).rejects.toMatchObject({ code: "stopped" });
    await scene.reaches(id, "waiting");
    await expect.poll(async () => (await jobsOf(id)).every(({ state }) => state === "completed")).toBe(true);
    expect(await a.get(id)).toMatchObject({ stalled: expect.stringContaining("stop --release") });
    expect((await scene.types(id)).filter((type) => type === "run.resumed")).toHaveLength(1);
  } finally {
    await a.call("PUT /v1/stop", { stopped: false });
  }
  await expect.poll(async () => (await a.get(id)).waiting.map(({ kind }) => kind)).toEqual(["uncertain"]);
  expect(scene.service.count("/halted-2")).toBe(0);
});

describe("tags", () => {
  test("with no worker, `run` says so and leaves the run queued, as `runs` and `show` do", async () => {
    const why = 'the tag "absent"';
    const { code, stderr } = await scene.cordon("laptop", "run", "nobodys");
    expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining(why) });
    const [listed, shown] = await Promise.all([
      scene.cordon("laptop", "runs"),
      scene.cordon("laptop", "show", /run_\w+/.exec(stderr)[0]),
    ]);
    expect(listed).toMatchObject({
      stdout: expect.stringContaining("running, stalled"),
      stderr: expect.stringContaining(why),
    });
    expect(shown.stdout).toContain(why);
    expect(await a.run("nobodys")).toMatchObject({ status: "running", stalled: expect.stringContaining(why) });
  });

  test("one principal's burst neither shuts out another nor goes before them", async () => {
    const [[greedy], [modest]] = [await scene.as("greedy", servers), await scene.as("modest", servers)];
    const start = (client, path) => client.start("boxed-call", { inputs: { path: `fair/${path}` } });
    const runs = [];
    for (let i = 0; i < QUEUE; i++) runs.push(await start(greedy, "greedy"));
    await expect(start(greedy, "greedy")).rejects.toMatchObject({ code: "busy" });
    runs.push(await start(modest, "modest"));
    const late = await a.start("boxed-late");
    // A worker's own copy of the workspace may be newer than a run that waited for it.
    writeFileSync(inWorkspace("late.txt"), "checked out\n");
    await sweep();
    expect(scene.service.count("/fair/greedy")).toBe(0);

    await bootBoxes();
    for (const { id } of runs) await scene.reaches(id, "succeeded");
    const order = scene.service.calls.filter((path) => path.startsWith("/fair/"));
    // It is second in the queue. The sweep takes the oldest beside that, and more of them on a slow machine.
    expect(order.indexOf("/fair/modest")).toBeLessThan(QUEUE - 2);
    expect(runs.every(({ id }) => drivenBy(boxes, id) && !workers.some((worker) => drivenBy(worker, id)))).toBe(true);
    const { waiting } = await scene.reaches(late.id, "waiting");
    expect(await a.approve(waiting[0].id)).toMatchObject({ status: "succeeded" });
  });

  test("`run` waits for the worker, and shows its progress", async () => {
    const { code, stdout, stderr } = await scene.cordon("laptop", "run", "boxed-look");
    expect(code, stderr).toBe(0);
    expect(stderr).toContain("fs.list");
    // The workspace holds every node's home. The planner's and the driver's are hidden.
    expect(stdout).toContain("w1-views");
    expect(stdout).not.toMatch(/laptop|boxes/);
  });

  test("a budget holds across workers", async () => {
    const [[first, second], prompt] = [await scene.as("thrifty", servers), "word ".repeat(1000)];
    expect(await first.run("talker", { prompt })).toMatchObject({ status: "succeeded" });
    expect(await second.run("boxed-talker", { prompt })).toMatchObject({ error: { code: "limit" } });
    expect(await b.run("boxed-talker", { prompt })).toMatchObject({ status: "succeeded" });
  });
});

describe("a staged view", () => {
  const elsewhere = () => ({ code: "conflict", message: expect.stringContaining(`on the node ${boxes.node}`) });
  let applied;

  test("is the driver's, and any node shows what it proposes and takes the approval", async () => {
    const { id, waiting } = await a.run("boxed-edit");
    expect(existsSync(join(boxes.views, id))).toBe(true);
    expect(existsSync(join(scene.root, "a-views", id))).toBe(false);
    await expect(a.call("GET /v1/runs/:id/diff", { id })).rejects.toMatchObject(elsewhere());

    const [approval] = (await b.answer(waiting[0].id, "yes")).waiting;
    expect(await b.call("GET /v1/approvals/:id/diff", { id: approval.id })).toMatchObject({
      files: [{ lines: ["@@ -0,0 +1,1 @@", "+more"] }, { lines: ["@@ -1,1 +1,1 @@", "-old", "+new"] }],
      elsewhere: expect.stringContaining(boxes.node),
    });
    // The copy is not redacted, so it is not there to be downloaded.
    expect(await b.call("GET /v1/runs/:id/artifacts", { id })).toEqual([]);
    expect(await b.approve(approval.id, { paths: ["work/notes.txt"] })).toMatchObject({ status: "succeeded" });
    expect([readFileSync(inWorkspace("notes.txt"), "utf8"), existsSync(inWorkspace("more.txt"))]).toEqual([
      "new\n",
      false,
    ]);

    await expect(a.call("POST /v1/runs/:id/undo", { id })).rejects.toMatchObject(elsewhere());
    expect(await scene.cordon("boxes", "undo", id)).toMatchObject({ code: 0 });
    expect(readFileSync(inWorkspace("notes.txt"), "utf8")).toBe("old\n");
    applied = id;
  });

  test("goes on with a conversation that another node plans, also past a run that never began", async () => {
    const say = { prompt: "Go.", conversation: "c" };
    const first = await a.run("boxed-editor", say);
    await a.deny(first.waiting[0].id);
    // What was turned down is not offered again until there is more.
    expect(await b.run("boxed-editor", say)).toMatchObject({ status: "succeeded", output: "Nothing more." });
    // That node has no worker with this one's tag.
    const stuck = await a.run("talker", say);
    expect(stuck.stalled).toContain(boxes.node);
    await a.cancel(stuck.id);
    const { waiting } = await b.run("boxed-editor", say);
    expect(waiting[0].args.paths).toEqual(["work/chat-2.txt", "work/chat.txt"]);
  });

  test("is not needed to settle an act of a run that has ended", async () => {
    scene.service.shut("/doubtful");
    const { id } = await a.start("boxed-call", { inputs: { path: "doubtful" } });
    await expect.poll(() => scene.service.count("/doubtful")).toBe(1);
    const { waiting } = await a.cancel(id);
    await scene.sql("UPDATE runs SET node = 'gone' WHERE id = ?", id);
    await b.call("POST /v1/uncertain/:id", { id: waiting[0].id, applied: true });
    await expect.poll(() => scene.types(id)).toContain("wait.closed");
  });

  test("keeps its run from other nodes when its own is gone, and is removed there once it is erased", async () => {
    const { id, waiting } = await a.run("boxed-edit");
    await scene.lose(boxes);
    const stranger = await scene.worker("stranger", "--tag", "boxes");
    expect(await a.answer(waiting[0].id, "yes")).toMatchObject({ stalled: expect.stringContaining(boxes.node) });
    await a.run("boxed-look");
    expect(drivenBy(stranger, id)).toBe(false);
    await scene.lose(stranger);

    expect((await scene.cordon("laptop", "gc", applied)).stderr).toContain(boxes.node);
    expect(existsSync(join(boxes.views, applied))).toBe(true);
    await bootBoxes();
    await expect
      .poll(async () => (await a.get(id)).waiting[0]?.args?.paths)
      .toEqual(["work/more.txt", "work/notes.txt"]);
    await expect.poll(() => existsSync(join(boxes.views, applied))).toBe(false);
  });

  test("that is lost under a live worker is never taken for an empty one", async () => {
    const parked = await a.run("boxed-edit");
    const open = scene.service.shut("/slow");
    const { id } = await a.start("boxed-slow");
    await expect.poll(() => scene.service.count("/slow")).toBe(1);
    renameSync(boxes.views, `${boxes.views}.lost`);
    open();
    expect((await scene.reaches(id, "failed")).error.message).toContain("lost its staged views");

    const journal = await scene.types(parked.id);
    await a.call("POST /v1/questions/:id", { id: parked.waiting[0].id, answer: "yes" });
    // Under its new name it takes new runs.
    const fresh = await a.start("boxed-edit");
    await a.call("POST /v1/questions/:id", {
      id: (await scene.reaches(fresh.id, "waiting")).waiting[0].id,
      answer: "yes",
    });
    await expect.poll(async () => (await a.get(fresh.id)).waiting[0]?.tool).toBe("fs.apply");
    expect(await scene.types(parked.id)).toEqual(journal);
  });
});

describe("a node refuses, and changes nothing,", () => {
  test("with another master key", async () => {
    const heads = async () => [
      await scene.sql("SELECT wrapped_key FROM home"),
      (await scene.home.store.homeEvents()).filter(({ type }) => type === "server.started"),
    ];
    const before = await heads();
    const { code, stderr } = await scene.start("odd", ["worker"], { CORDON_MASTER_KEY: "ab".repeat(32) }).done;
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("Nothing was changed") });
    expect(await heads()).toEqual(before);
  });

  test("a run of a later engine", async () => {
    const { runs } = scene.home.store;
    const { seq: _seq, time: _time, ...like } = await runs.started((await runs.list({ name: "nobodys" })).at(-1).id);
    const route = { ...like.route, tag: "default", revision: REVISION + 1 };
    const { id } = await scene.home.begin({ ...like, engine: "99.0.0", route }, undefined);
    await scene.sql("UPDATE runs SET wake_at = 1 WHERE id = ?", id);
    await sweep();
    expect(await scene.cordon("laptop", "resume", id)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("99.0.0"),
    });
    expect(await a.cancel(id)).toMatchObject({ status: "running", stalled: expect.any(String) });
    expect(await scene.types(id)).toEqual(["run.started"]);
  });
});

test("a worker that is told to stop hands its run over, with no act left uncertain", async () => {
  const open = scene.service.shut("/handed-1");
  const { id } = await a.start("handed");
  await expect
    .poll(() => scene.service.count("/handed-1") && workers.some((worker) => drivenBy(worker, id)))
    .toBe(true);
  const [leaving, staying] = drivenBy(workers[0], id) ? workers : workers.toReversed();
  leaving.child.kill("SIGTERM");
  await expect.poll(() => leaving.output.stderr).toContain("server.handing-over");
  open();
  expect(await leaving.done).toMatchObject({ code: 0 });
  await scene.reaches(id, "succeeded");
  await expect.poll(() => drivenBy(staying, id)).toBe(true);
  expect(await scene.types(id)).not.toContain("wait.opened");
  expect(["/handed-1", "/handed-2"].map(scene.service.count)).toEqual([1, 1]);
});

test("every chain verifies", async () => {
  expect(await scene.home.store.verify()).toMatchObject({ ok: true });
});
