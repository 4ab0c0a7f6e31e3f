import { readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeJwt } from "jose";
import { expect, test } from "vitest";
import { Home } from "../../src/runtime/home.ts";
import { inbox } from "../monitoring/support.ts";
import { served } from "../server/support.ts";
import { audit, cliOn, fetchThenSend } from "../store/support.ts";
import { execute, sqliteTest } from "../support/database.ts";
import { call } from "../support/model-server.ts";
import { linesOf, ofType, printed, runAs } from "./support.ts";

sqliteTest("checkpoints that a server has shipped show that its home was restored from an older copy", async () => {
  const vault = await inbox((count) => (count === 1 ? 503 : 200));
  const checkpoints = {
    every: "1s",
    file: "kept.jwt",
    url: vault.url,
    headers: { Authorization: { env: "VAULT_KEY" } },
  };
  const scene = await served({
    ...{ config: { checkpoints }, env: { VAULT_KEY: "the-vault-key" } },
    scripts: { Peek: [call("fs.read", { path: "kept.jwt" }), "Peeked."] },
  });
  const [olga, older] = [await scene.as("olga", "operator"), join(scene.root, "older")];
  await printed(scene.cordon("store", "backup", older, "--with-key"));
  await runAs(olga, "Peek.");
  expect(scene.model.toolResults()).toEqual([expect.stringMatching(/hidden/)]);
  const [[{ seq }], kept] = [await scene.chain("run.ended"), join(scene.directory, "kept.jwt")];
  const covers = (jwts) => jwts.some((jwt) => decodeJwt(jwt).credentialSubject.seq >= seq);
  const shipped = () => vault.requests.map(({ text }) => text);
  await expect.poll(() => covers(shipped()) && covers(readFileSync(kept, "utf8").split("\n").slice(0, -1))).toBe(true);
  expect(vault.requests[0].headers).toMatchObject({
    authorization: "the-vault-key",
    "content-type": "application/vc+jwt",
  });
  expect(scene.logs()).toContainEqual(expect.objectContaining({ event: "checkpoint.failed", to: "url" }));
  expect(await printed(olga.cli("audit", "verify", kept))).toContain("The home agrees with");

  const restored = cliOn(older);
  restored.write({ "shipped.jwt": shipped().join("\n") });
  restored.write({ place: (await olga.send("GET /v1/audit/records")).json.cursor });
  expect(await audit(older, {})).toMatchObject({ ok: true });
  const fault = (text) => ({ code: 1, stdout: expect.stringContaining(text) });
  expect(await restored.cordon("audit", "verify", "shipped.jwt")).toMatchObject(fault("it has been rolled back"));

  // More work on the copy makes its chain as long as it was, and hides nothing.
  const home = await Home.open({}, { directory: older });
  for (let i = 0; i < seq + 5; i++) await home.store.record({ type: "home.released", by: "eve" });
  await home.close();
  expect(await restored.cordon("audit", "verify", "shipped.jwt")).toMatchObject(fault("it has forked"));
  expect(await restored.cordon("audit", "export", "--cursor", "place")).toMatchObject({
    ...{ code: 2, stdout: "" },
    stderr: expect.stringContaining("rolled back"),
  });
});

test("a checkpoint covers a run that has not ended, and no forged end of a chain is signed", async () => {
  const {
    run,
    cordon: library,
    home,
  } = await fetchThenSend("Mail.", { replies: [call("send"), call("send"), "Done."] });
  const [{ cordon }, { id, waiting }] = [cliOn(home), await run()];
  await execute(home, "CREATE TABLE before AS SELECT * FROM runs");
  await library.approve(waiting[0].id);
  await printed(cordon("audit", "checkpoint"));
  await execute(
    home,
    `UPDATE runs SET (head_seq, head_hash, head_seal) = (SELECT head_seq, head_hash, head_seal FROM before);
     DELETE FROM events WHERE chain = '${id}' AND seq > (SELECT head_seq FROM before); DELETE FROM marks`,
  );
  const cutShort = [{ chain: id, fault: expect.stringContaining("records another event") }];
  expect((await audit(home)).faults).toEqual(cutShort);
  const { stdout } = await cordon("audit", "export");
  expect(ofType(linesOf(stdout), "audit.fault")).toMatchObject([{ run: id }]);
  // That export has marked what is left, which must not make it sound.
  expect((await audit(home)).faults).toEqual(cutShort);

  await execute(home, "UPDATE runs SET head_seq = 1000");
  expect(ofType(linesOf((await cordon("audit", "export")).stdout), "run.marked")).toHaveLength(2);

  await execute(home, "UPDATE home SET head_seq = head_seq - 1");
  expect(await cordon("audit", "checkpoint")).toMatchObject({ code: 1, stdout: "" });
});
