import { expect, test } from "vitest";
import { runAs } from "../audit/support.ts";
import { served } from "../server/support.ts";
import { project } from "../support/cli.ts";
import { openCordon } from "../support/library.ts";
import { EDIT, inbox } from "./support.ts";

const [url, secret] = ["http://127.0.0.1:9/unused", { env: "SECRET" }];

test.each([
  [{ notify: { a: { url } } }, "needs either `slack`, or both `url` and `secret`"],
  [{ notify: { a: { slack: url } } }, "notify.a.slack"],
  [{ notify: { a: { url, secret } }, server: { socket: "s" } }, "needs server.url"],
  [{ checkpoints: {} }, "needs a `file`, a `url`, or both"],
  [{ checkpoints: { url, every: "1ms" } }, "must be 1s or more"],
])("%j is refused", async (config, message) => {
  await expect(openCordon({ config: { version: 1, ...config } })).rejects.toThrow(message);
});

test("a server does not start if it could not keep its checkpoints", async () => {
  const { cordon } = project({ "c.yaml": { version: 1, checkpoints: { file: "missing/kept.jwt" } } });
  expect(await cordon("--config", "c.yaml", "serve", "--port", "0")).toMatchObject({
    ...{ code: 2, stdout: "" },
    stderr: expect.stringContaining("checkpoints.file: cannot write to"),
  });
});

test("no credential, Slack URL or content goes through a proxy in plain HTTP", async () => {
  const [proxy, { url }] = [await inbox(), await inbox()];
  const scene = await served({
    env: { SECRET: `${url}/PRIVATE` },
    config: {
      net: { proxy: proxy.url },
      workflows: { edit: { steps: [EDIT] } },
      notify: { team: { slack: secret } },
      traces: { url, content: true },
      checkpoints: { url, headers: { Authorization: secret } },
    },
  });
  const olga = await scene.as("olga", "operator");
  const refused = () => scene.logs().flatMap(({ event, error }) => (/plain HTTP/.test(error) ? [event] : []));
  const { waiting } = await runAs(olga, undefined, "edit");
  await expect.poll(refused).toContain("notify.failed");
  await olga.deny(waiting[0].id);
  await expect.poll(() => new Set(refused())).toEqual(new Set(["notify.failed", "traces.failed", "checkpoint.failed"]));
  expect(proxy.requests).toEqual([]);
  expect(scene.server.output.stderr).not.toContain("PRIVATE");
});
