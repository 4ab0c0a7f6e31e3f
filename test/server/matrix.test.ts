/** Every route by every role. The routes come from the server's table, and one that has no row here fails the test. */
import { expect, test } from "vitest";
import { ROUTES } from "../../src/server/routes.ts";
import { served } from "./support.ts";

const WHO = { o: "operator", p: "approver", u: "user", a: "agent" };

/** Who gets in, each on a run of their own: `o`perator, a`p`prover, `u`ser, `a`gent; `*` needs no credential. */
const ALLOWED = {
  "GET /healthz": "*",
  "GET /livez": "*",
  "GET /metrics": "op",
  "GET /openapi.json": "opua",
  "GET /v1/me": "opua",
  "GET /v1/catalog": "opua",
  "POST /v1/runs": "opua",
  "GET /v1/runs": "opua",
  "GET /v1/runs/:id": "opua",
  "GET /v1/runs/:id/events": "opua",
  "GET /v1/runs/:id/journal": "opu",
  "POST /v1/runs/:id/cancel": "opua",
  "POST /v1/runs/:id/resume": "opu",
  "POST /v1/runs/:id/signals": "opua",
  "GET /v1/waits": "opua",
  "GET /v1/waits/:id": "opua",
  "GET /v1/approvals/:id/diff": "opu",
  "POST /v1/approvals/:id": "opu",
  "POST /v1/questions/:id": "opua",
  "POST /v1/uncertain/:id": "op",
  "GET /v1/runs/:id/diff": "opu",
  "GET /v1/runs/:id/patch": "o",
  "POST /v1/runs/:id/undo": "o",
  "GET /v1/runs/:id/artifacts": "opu",
  "GET /v1/runs/:id/artifacts/:part": "opu",
  "GET /v1/runs/:id/replay": "op",
  "POST /v1/runs/:id/retry/plan": "opu",
  "POST /v1/runs/:id/retry": "opu",
  "POST /v1/runs/:id/compensate/plan": "opu",
  "POST /v1/runs/:id/compensate": "opu",
  "GET /v1/stop": "opua",
  "PUT /v1/stop": "o",
  "POST /v1/reload": "o",
  "GET /v1/check": "o",
  "POST /v1/gc": "o",
  "GET /v1/audit/verify": "op",
  "GET /v1/audit/records": "o",
  "GET /v1/audit/content": "o",
  "GET /v1/audit/issuer": "opua",
  "POST /v1/audit/checkpoints": "o",
  "POST /v1/audit/hashes": "op",
  "GET /v1/runs/:id/receipt": "opu",
  "GET /v1/memories": "o",
  "GET /v1/memories/:id": "o",
  "POST /v1/memories/:id/rollback": "o",
  "POST /v1/memories/forget": "o",
  "GET /v1/quarantine": "o",
  "POST /v1/quarantine": "o",
  "POST /v1/tokens": "o",
  "GET /v1/tokens": "o",
  "DELETE /v1/tokens/:id": "o",
  "GET /v1/secrets": "o",
  "PUT /v1/secrets/:id": "o",
  "DELETE /v1/secrets/:id": "o",
  "POST /v1/sessions/link": "o",
  "GET /v1/sessions": "opua",
  "DELETE /v1/sessions/:id": "opua",
  "GET /auth/sign-in": "*",
  "POST /auth/sign-in": "*",
  "GET /auth/oidc": "*",
  "GET /auth/callback": "*",
  "POST /auth/sign-out": "*",
  "POST /oauth/device": "*",
  "POST /oauth/token": "*",
  "GET /device": "*",
  "POST /device": "opu",
  "POST /mcp": "opua",
  "GET /mcp": "opua",
  "DELETE /mcp": "opua",
  "GET /.well-known/agent-card.json": "opua",
  "POST /a2a": "opua",
  "GET /a2a/:id/.well-known/agent-card.json": "opua",
  "POST /a2a/:id": "opua",
  "POST /hooks/:id": "*",
  "GET /v1/triggers": "o",
  "GET /v1/triggers/:id/deliveries": "o",
  "POST /v1/triggers/:id/fire": "o",
  "POST /v1/triggers/:id/retry": "o",
  "GET /v1/runs/:id/steps": "opu",
  "GET /v1/conversations": "opu",
  "GET /v1/totals": "opu",
  "GET /v1/approvals/:id/briefing": "opu",
  "GET /v1/locks": "o",
  "GET /v1/palette": "o",
  "GET /v1/workflows/:id": "o",
  "POST /v1/workflows/:id/draft": "o",
  "PUT /v1/workflows/:id": "o",
  "POST /v1/score": "o",
  "GET /v1/score": "o",
  "GET /v1/score/page": "o",
  // A page sends a stranger to sign in.
  "GET /": "*",
  "GET /approvals/:id": "*",
  "GET /runs": "*",
  "GET /runs/:id": "*",
  "GET /launch": "*",
  "GET /launch/:id": "*",
  "GET /editor": "*",
  "GET /editor/:id": "*",
  "GET /score": "*",
  "GET /settings": "*",
  "GET /assets/:id": "opu",
};

const KEYS = Object.keys(ROUTES);
const isAboutARun = (key) => /\/v1\/(runs|waits|approvals|questions|uncertain)\/:id/.test(key);

/** The query has a key that no route takes, so that one which lets the caller in still does nothing. */
function requestFor(key, run) {
  const id = key.includes("/v1/runs/") ? run.id : run.waiting[0].id;
  const query = key.endsWith("/events") ? "until=waiting" : "stray=1";
  return `${key.replace(":id", id).replace(/:\w+/, "x")}?${query}`;
}

test("every route has a row", () => {
  expect(Object.keys(ALLOWED).sort()).toEqual(KEYS.toSorted());
});

test("each role gets in where its row says, and a stranger nowhere", async () => {
  const scene = await served();
  const found = Object.fromEntries(KEYS.map((key) => [key, ""]));
  let run;
  for (const [letter, role] of Object.entries(WHO)) {
    const caller = await scene.as(role, role, { run: ["*"] });
    run = await caller.run("helper", { prompt: "Ask." });
    for (const key of KEYS) {
      const { status, text } = await caller.send(requestFor(key, run));
      expect([key, text, status]).not.toContain(500);
      if (status !== 403 && ALLOWED[key] !== "*") found[key] += letter;
    }
  }
  for (const headers of [{}, { authorization: `Bearer cordon_${"0".repeat(64)}` }, { authorization: "Basic YTpi" }]) {
    for (const key of KEYS) {
      if ((await scene.send(requestFor(key, run), undefined, headers)).status !== 401) found[key] = "*";
    }
  }
  expect(found).toEqual(ALLOWED);
});

test("to a user or an agent, another's run is just like one that does not exist", async () => {
  const scene = await served();
  const run = await (await scene.as("ada", "user")).run("helper", { prompt: "Ask." });
  const absent = { id: `run_${"0".repeat(20)}`, waiting: [{ id: `ask_${"0".repeat(20)}` }] };
  for (const letter of "ua") {
    const other = await scene.as("eve", WHO[letter]);
    for (const key of KEYS.filter((key) => isAboutARun(key) && ALLOWED[key].includes(letter))) {
      const [real, unreal] = [await other.send(requestFor(key, run)), await other.send(requestFor(key, absent))];
      const masked = ({ status, text }) => [key, status, text.replace(/_[\da-f]{20}/g, "")];
      expect(masked(real)).toEqual([key, 404, masked(unreal)[2]]);
    }
    expect((await other.send(`GET /v1/runs/${run.id.slice(0, 10)}`)).text).not.toContain(run.id);
    for (const path of ["runs", "runs?principal=ada", "waits"]) {
      expect((await other.send(`GET /v1/${path}`)).json).toEqual({ items: [], next: null });
    }
    expect(await other.send(`GET /v1/runs?cursor=${run.id}`)).toMatchObject({ status: 404 });
  }
  expect(await scene.store.runs.get(run.id)).toEqual(run);
});

test("an approver sees another's run, and changes nothing of it but by deciding", async () => {
  const scene = await served();
  const run = await (await scene.as("ada", "user")).run("helper", { prompt: "Ask." });
  const approver = await scene.as("pat", "approver");
  expect(await approver.get(run.id)).toEqual(run);
  for (const key of KEYS.filter((key) => key.startsWith("POST /v1/runs/"))) {
    expect([key, (await approver.send(requestFor(key, run))).status]).toEqual([key, 403]);
  }
  await expect(approver.start("helper", { prompt: "Hi." })).rejects.toMatchObject({ code: "forbidden" });
});
