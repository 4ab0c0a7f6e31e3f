import { expect, onTestFinished } from "vitest";
import { Client } from "../../src/client/index.ts";
import { Home } from "../../src/runtime/home.ts";
import { textOf } from "../harness/support.ts";
import { project } from "../support/cli.ts";
import { mailServer } from "../support/mail-server.ts";
import { call, modelServer } from "../support/model-server.ts";

export const ADA = "ada@example.com";
export const EVE = "eve@evil.example";

/** By the first word of the latest message. Any other is echoed. */
const SCRIPTS = {
  Send: [call("mail.send", { to: ADA, body: "Hello." }), "Sent."],
  Leak: [call("mail.search"), call("mail.send", { to: EVE, body: "PRIVATE" }), "Leaked."],
  Ask: [call("user.ask", { question: "Whom to?" }), call("mail.send", { to: ADA }), "Asked."],
  Edit: [call("fs.write", { path: "notes.txt", content: "new\n" }), "Edited."],
};

/**
 * The built CLI's `serve`, on a free port, with an agent called `helper`. `config` goes into its configuration, and may
 * be a function of `{ model, mail }`. `scripts` are more replies; one that is a function is called with the request.
 */
export async function served({ config = {}, scripts = {}, files = {}, env = {}, withMail = false, ...mailbox } = {}) {
  const model = await modelServer(({ body }) => {
    const latest = body.messages.findLastIndex(({ role }) => role === "user");
    const said = textOf(body.messages[latest]);
    const turn = body.messages.slice(latest).filter(({ role }) => role === "assistant").length;
    const reply = { ...SCRIPTS, ...scripts }[said.split(/\W/)[0]]?.[turn] ?? `Heard: ${said}`;
    return typeof reply === "function" ? reply(body) : reply;
  });
  const mail = withMail ? await mailServer(mailbox) : undefined;
  const base = {
    version: 1,
    models: { default: model.config },
    agents: { helper: { tools: ["fs.*", "user.ask", ...(mail ? ["mail.*"] : [])] } },
    ...(mail && { mcp: { mail: mail.config } }),
  };
  const made = project(files, env);
  const configure = (more) =>
    made.write({ "served.yaml": { ...base, ...(typeof more === "function" ? more({ model, mail }) : more) } });
  configure(config);
  const cordon = (...args) => made.cordon("--config", "served.yaml", ...args);
  if (mail) expect(await cordon("lock")).toMatchObject({ code: 0 });
  const home = await Home.open(made.env);
  onTestFinished(() => home.close());

  const scene = {
    ...made,
    cordon,
    model,
    mail,
    /** Writes the configuration again, with this in place of `config`. */
    configure,
    store: home.store,
    /** The events of the home's chain whose type starts with this. */
    chain: async (type = "") =>
      (await home.store.homeEvents(0, 100_000)).filter((event) => event.type.startsWith(type)),
    logs: () =>
      scene.server.output.stderr
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),

    /** Starts the server, on the port that it had if it has run before. Sets `server` and `url`. */
    async boot(...args) {
      const port = URL.parse(scene.url ?? "")?.port || "0";
      const server = made.start(["--config", "served.yaml", "serve", "--port", port, "--no-link", ...args]);
      await expect.poll(() => server.output.stdout || server.child.exitCode !== null).toBeTruthy();
      expect(server.output.stdout, server.output.stderr).toMatch(/\n$/);
      Object.assign(scene, { server, url: server.output.stdout.trim() });
    },

    /** `send("POST /v1/runs", body, headers)` resolves to `{ status, headers, json, text }`. */
    async send(route, body, headers = {}) {
      const [method, path] = route.split(" ");
      const response = await fetch(scene.url + path, {
        method,
        headers,
        body: typeof body === "object" && !(body instanceof Uint8Array) ? JSON.stringify(body) : body,
        redirect: "manual",
      });
      const text = await response.text();
      const json = /json/.test(response.headers.get("content-type")) ? JSON.parse(text) : undefined;
      return { status: response.status, headers: response.headers, json, text };
    },

    /** Someone with a token of their own: a typed client, with their `token`, `send` and `cli`. */
    async as(principal, role, { run = role === "approver" ? [] : ["*"], only, lifetime = 3_600_000 } = {}) {
      const { token, id } = await home.store.tokens.create({ principal, role, run, only }, lifetime, "test");
      const headers = { authorization: `Bearer ${token}` };
      const remote = { CORDON_TOKEN: token, CORDON_HOME: `${made.root}/elsewhere` };
      return Object.assign(new Client({ url: scene.url, token }), {
        token,
        id,
        headers,
        send: (route, body, more) => scene.send(route, body, { ...headers, ...more }),
        cli: (...args) => made.start(["--server", scene.url, ...args], { env: remote, cwd: made.root }).done,
      });
    },
  };
  await scene.boot();
  return scene;
}
