import { describe, expect, onTestFinished, test, vi } from "vitest";
import { privatePodman } from "../sandbox/image.ts";
import { isInstalled } from "../sandbox/rig.ts";
import { tempDir } from "../support/files.ts";
import { serve } from "../support/http.ts";
import { IS_ROOT } from "../support/ordinary-user.ts";
import { sh, staged, write } from "./support.ts";

test("a result has the exit code and both streams, and a long one keeps its two ends", async () => {
  const { results } = await staged({}, [sh("[[ a ]] && echo out; echo err > /dev/stderr; exit 7"), sh("seq 100000")]);
  expect(results[0]).toEqual({ exit_code: 7, stdout: "out\n", stderr: "err\n" });
  expect(results[1].stdout).toMatch(/^1\n2\n.*characters are left out.*\n100000\n$/s);
  expect(results[1].stdout.length).toBeLessThan(25_000);
});

test("the model can lower the time limit but not raise it", async () => {
  const { results } = await staged({}, [sh("sleep 600", { timeout: 1e6 })], { sandbox: { limits: { time: "200ms" } } });
  expect(results[0].stopped).toContain("(200ms)");
});

test("with no usable sandbox there is no shell, the file tools still work, and the warning has the remedy", async () => {
  const sandbox = { backend: "docker", image: `sha256:${"0".repeat(64)}` };
  vi.stubEnv("DOCKER_HOST", `unix://${tempDir()}/none`);
  const { results, warnings, model } = await staged({}, [sh("touch x")], { sandbox });
  expect(results[0]).toContain("There is no tool shell.run");
  expect(warnings).toEqual([expect.stringMatching(/^shell.run is withheld. There is no usable sandbox: .+\. \w/s)]);
  expect(model.requests[0].body.tools.map((tool) => tool.function.name)).toContain("fs__write");
});

describe("the other back ends stage by copying", () => {
  async function editsWith(sandbox) {
    const { results, paths } = await staged({ "d/a": "1\n" }, [write("b"), sh("cat b d/a > c; rm -r d"), sh("cat c")], {
      sandbox,
    });
    expect([results[2].stdout, paths]).toEqual(["new\n1\n", ["b", "c", "d/a"]]);
  }

  test.runIf(isInstalled("runsc"))("gVisor", () => editsWith({ backend: "gvisor" }));

  test.runIf(IS_ROOT && isInstalled("podman") && isInstalled("runc"))("podman", async () => {
    const { env, image, remove } = privatePodman();
    onTestFinished(remove);
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    await editsWith({ backend: "podman", image });
  });
});

describe("the network", () => {
  async function download(config = () => ({}), more = {}) {
    const requests = [];
    const { url, host } = await serve((request, response) => requests.push(request.url) && response.end("payload"));
    const steps = [
      sh(`curl -sm 5 ${url}/none`),
      sh(`curl -s ${url}/asked > got; ${more.after ?? ""}`, { network: [host], ...more.args }),
    ];
    return { requests, host, ...(await staged({}, steps, config(host))) };
  }

  test("is reached only after an approval, which cannot be remembered", async () => {
    const { requests, cordon, wait, host } = await download(() => ({ policies: [{ action: "allow" }] }));
    expect(wait).toMatchObject({ tool: "shell.run", destinations: [{ value: host }], can_remember: false });
    expect(requests).toEqual([]);
    expect((await cordon.approve(wait.id)).waiting[0].args.paths).toEqual(["got"]);
    expect(requests).toEqual(["/asked"]);
  });

  test("says which credential a command could use, and lets it do so without seeing it", async () => {
    vi.stubEnv("REAL", "the-real-token");
    const { url, host } = await serve(({ headers }, response) =>
      response.end(`${headers.authorization === "the-real-token"}`),
    );
    const credentials = { api: { secret: { env: "REAL" }, hosts: host, variable: "TOKEN" } };
    const step = sh(`curl -s -H "Authorization: $TOKEN" ${url}; env | rev | grep -c nekot-laer`, { network: [host] });
    const { cordon, wait, model } = await staged({}, [step], { credentials });
    expect(wait.reason).toContain("act there with TOKEN");
    await cordon.approve(wait.id);
    expect(JSON.parse(model.toolResults()[0]).stdout).toBe("true0\n");
  });

  test("asks even of a run that has read nothing", async () => {
    const { wait } = await staged({}, [sh("true", { network: ["example.com"] })], { policies: [{ action: "allow" }] });
    expect(wait.tool).toBe("shell.run");
  });

  const pinned = (host) => ({
    policies: [{ tool: "shell.run", effect: "act", action: "allow", pin: { network: host } }],
  });

  test("is reached under a pinned policy", async () => expect((await download(pinned)).requests).toEqual(["/asked"]));

  test("makes a command that runs out of time uncertain", async () => {
    const { wait } = await download(pinned, { after: "sleep 600", args: { timeout: 0.5 } });
    expect(wait).toMatchObject({ kind: "uncertain", tool: "shell.run" });
  });
});

describe("a policy on commands", () => {
  /** The lines that the rule does not match, and that so reach the one behind it. */
  async function passedOver(rule, lines) {
    const policies = [rule, { action: "shadow" }];
    const { results } = await staged({}, [lines.map((line) => sh(line))], { policies });
    return lines.filter((_, i) => results[i].held);
  }

  test("that allows must match every command of a line that does nothing else", async () => {
    const allowed = [
      "echo",
      "echo a 'b c' && true | true; (true) 2>&1 >/dev/null",
      "'ec'ho $HOME * $(true)",
      "ls -a kept.txt # ; id",
    ];
    const others = [
      ...["echo a; id", "echo a && id", "echo a | id", "echo a & id", "echo a\nid", "true a", "ls -a a b", "./echo"],
      ...[
        "echo $(id)",
        "echo `id`",
        'echo "$(id)"',
        "echo <(id)",
        "echo <<E\n`id`\nE",
        "echo ${a:-$(id)}",
        "ls $A a.txt",
      ],
      ...["$A", "PATH=. echo", "echo > file", "echo() { true; }", "echo $((a))", "for a in 1; do echo; done"],
      ...["echo {a['$(id)']}>/dev/null", "echo $\\\n'\\'';id #'"],
      ...["echo 'unclosed", "echo $(if)", "echo ) (", "echo ${ true", "# nothing"],
    ];
    const rule = { command: ["echo *", "true", "ls -a *.txt"], action: "allow" };
    expect(await passedOver(rule, [...allowed, ...others])).toEqual(others);
  });

  test("that denies matches a line in which any command could", async () => {
    const denied = [
      ...[
        "git push",
        "true && git push -f",
        "echo $(git push)",
        "A=1 /usr/bin/git 'pu'sh",
        "if true; then git push; fi",
      ],
      ...["git $A", "$A", "git {push,x}", "git pu[s]h", "echo 'unclosed", "cat <<E\n$(git push)\nE"],
    ];
    const others = ["git status", "echo git push", "git log $A", "cat <<'E'\ngit push\nE"];
    expect(await passedOver({ command: "git push *", action: "deny" }, [...denied, ...others])).toEqual(others);
  });
});
