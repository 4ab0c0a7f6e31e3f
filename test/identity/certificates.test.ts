import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { served } from "../server/support.ts";
import { tempDir } from "../support/files.ts";

test("a client certificate names a principal, while its authority and its rule stand", async () => {
  const cwd = tempDir();
  const at = (file) => join(cwd, file);
  const issue = (name, by, names) => {
    const key = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key -out ${name}.pem`;
    const rest = `-subj /CN=${name}${by ? ` -CA ${by}.pem -CAkey ${by}.key` : ""}${names ? ` -addext subjectAltName=${names}` : ""}`;
    execFileSync("openssl", `${key} ${rest}`.split(" "), { cwd, stdio: "ignore" });
    const chain = [name, ...(by === "middle" ? [by] : [])].map((each) => readFileSync(at(`${each}.pem`), "utf8"));
    return { key: readFileSync(at(`${name}.key`)), cert: chain.join("") };
  };
  const { cert: ca } = issue("server", undefined, "IP:127.0.0.1");
  for (const [name, by] of [["root"], ["other"], ["middle", "root"]]) issue(name, by);
  copyFileSync(at("root.pem"), at("clients.pem"));
  const tls = { cert: at("server.pem"), key: at("server.key"), client_ca: at("clients.pem") };
  const access = [
    { cert: "olga", role: "operator" },
    { cert: ["*.example.com", "spiffe://example.com/ci/*"], role: "agent", run: "helper" },
  ];
  const scene = await served({ config: { server: { tls, access } } });

  /** One connection, which is kept open unless it is told to close. */
  const client = (identity) => {
    const agent = new Agent({ ca, keepAlive: true, ...identity });
    onTestFinished(() => agent.destroy());
    return async (route = "GET /v1/me", headers = {}, body = undefined) => {
      const [method, path] = route.split(" ");
      const [response] = await once(request(scene.url + path, { agent, method, headers }).end(body), "response");
      const said = await text(response);
      return { status: response.statusCode, cookies: response.headers["set-cookie"], json: said && JSON.parse(said) };
    };
  };
  const [olga, build] = [client(issue("olga", "root")), client(issue("b", "middle", "URI:spiffe://example.com/ci/7"))];
  expect((await olga()).json).toMatchObject({ principal: "cert:olga", role: "operator" });
  for (const headers of [{ connection: "close" }, {}]) {
    expect((await build(undefined, headers)).json).toMatchObject({
      principal: "cert:spiffe://example.com/ci/7",
      role: "agent",
    });
  }
  expect(await client(issue("olga", "other"))()).toMatchObject({ status: 401 });
  expect(await client(issue("olga", "root", "DNS:elsewhere.example"))()).toMatchObject({ status: 403 });
  expect(await client(issue("x", "root", "URI:https://evil.example/.example.com"))()).toMatchObject({ status: 403 });
  const forClients = "DNS:a.example.com -addext extendedKeyUsage=";
  expect(await client(issue("x", "root", `${forClients}serverAuth`))()).toMatchObject({ status: 401 });
  expect(await client(issue("x", "root", `${forClients}clientAuth`))()).toMatchObject({ status: 200 });

  const [plain, admin] = [client(), await scene.as("admin", "operator")];
  expect([(await plain()).status, (await plain(undefined, admin.headers)).status]).toEqual([401, 200]);
  const { cookies } = await plain("POST /auth/sign-in", { origin: scene.url }, `token=${admin.token}`);
  expect(cookies[0]).toMatch(/^__Host-.*; Secure/);

  scene.configure({ server: { tls, access: access.slice(0, 1) } });
  await olga("POST /v1/reload");
  expect([(await build()).status, (await olga()).status]).toEqual([403, 200]);
  copyFileSync(at("other.pem"), at("clients.pem"));
  await plain("POST /v1/reload", admin.headers);
  expect([(await olga()).status, (await client(issue("olga", "other"))()).status]).toEqual([401, 200]);
});
