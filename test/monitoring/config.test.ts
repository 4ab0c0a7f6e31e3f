import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { openCordon } from "../support/library.ts";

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
