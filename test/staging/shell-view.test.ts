/** What a command sees of the view, in each of the ways that it can be laid out. */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { sampled } from "../support/thorough.ts";
import { STAGINGS, sh, snapshot, stagedCli, write } from "./support.ts";

const GIT = "git -c safe.directory='*' -c user.name=Ada -c user.email=ada@example.com";
const ALL = "find . -mindepth 1 | sort | xargs";

describe.each(sampled(2, STAGINGS))("staged %s", (_how, staging) => {
  test("the file tools and the shell share one view, in the order in which they were called", async () => {
    const { take, user, home } = await stagedCli(staging);
    user("mkdir d; echo 1 > a; echo 2 > d/b; echo 3 > d/c")();
    const { results, paths, run } = await take([
      [
        write("new", "4\n"),
        call("fs.delete", { path: "a" }),
        sh(`${ALL}; echo 5 >> d/b; mv d e`),
        call("fs.read", { path: "e/b" }),
      ],
      [
        call("fs.list", { recursive: true }),
        sh("echo kept > ~/note; echo lost > /tmp/note"),
        sh("cat ~/note /tmp/note"),
      ],
    ]);
    expect(results.map((result) => result.stdout ?? result)).toEqual([
      ...["Done.", "Done.", "./d ./d/b ./d/c ./new\n", "2\n5\n"],
      ...['["e/","e/b","e/c","new"]', "", "kept\n"],
    ]);
    expect(paths).toEqual(["a", "d/b", "d/c", "e/b", "e/c", "new"]);
    expect(existsSync(join(`${home}-views`, run.id, "copy"))).toBe(staging.hasCopy);
  });

  test("hidden files are not there, even those that the user makes after the first command", async () => {
    const { take, user } = await stagedCli(staging, { workspace: { hide: ["private/"] } });
    user(
      "mkdir -p app private; echo KEY > .env; echo KEY > app/tls.key; echo KEY > private/x; echo 1 > app/main; mkfifo pipe",
    )();
    const { results } = await take([
      sh(ALL),
      user("echo KEY > app/.env.local; mkdir -p new/deep; echo KEY > new/deep/id_rsa; echo 2 > new/deep/plain"),
      sh(`${ALL}; grep -r KEY .`),
      user("mv new newer; mkdir new; echo KEY > new/.npmrc; echo KEY > newer/deep/.env; echo 3 > app/main"),
      sh(`${ALL}; grep -r KEY .; cat app/main`),
    ]);
    expect(results.map(({ stdout }) => stdout)).toEqual([
      "./app ./app/main\n",
      "./app ./app/main ./new ./new/deep ./new/deep/plain\n",
      "./app ./app/main ./new ./newer ./newer/deep ./newer/deep/plain\n3\n",
    ]);
  });

  test("a hidden file survives the removal of its directory, and cannot be written over", async () => {
    const { take, user, cordon, directory } = await stagedCli(staging);
    user("mkdir app old; echo KEY | tee .env app/.env old/.env; echo 1 | tee app/main old/main")();
    const { wait, stderr } = await take([sh("mv app moved; rm -r old; echo x > old; echo MINE > .env")]);
    await cordon("approve", wait.id);
    expect(Object.keys(snapshot(directory))).toEqual([
      ".env",
      "app",
      "app/.env",
      "moved",
      "moved/main",
      "old",
      "old/.env",
    ]);
    expect(snapshot(directory)[".env"]).toBe("644 KEY\n");
    expect(stderr).toMatch(/are hidden: ".env".*in the way: "old"/s);
  });

  test("links, locked directories and special files that a command leaves lead Cordon nowhere", async () => {
    const { take, user, cordon, directory } = await stagedCli(staging);
    user("mkdir d ../outside; chown --reference=. ../outside; echo PRIVATE > ../outside/x; echo 1 > d/x")();
    const { results, wait } = await take([
      sh(
        "rm -r d; ln -s ../outside d; ln -s $PWD/../outside/x f; mkfifo p; mkdir -p l/l; echo 1 > l/l/s; chmod 4000 l/l/s; chmod 0 l/l l",
      ),
      [
        call("fs.read", { path: "d/x" }),
        call("fs.read", { path: "f" }),
        write("d/x"),
        write("f"),
        call("fs.delete", { path: "d/x" }),
      ],
      sh("cat d/x f; ls"),
    ]);
    expect(results.slice(1, 6)).toEqual(Array(5).fill(expect.stringContaining("outside the workspace")));
    expect(results[6].stdout).toBe("d\nf\nl\n");
    expect(wait.args.changes.filter(({ caution }) => caution).map(({ path }) => path)).toEqual(["d", "f"]);

    expect(await cordon("approve", wait.id)).toMatchObject({ code: 0 });
    expect(snapshot(directory)).toMatchObject({ d: "→ ../outside", "l/l/s": "400 1\n" });
    expect(snapshot(join(directory, "../outside"))).toEqual({ x: "644 PRIVATE\n" });
  });

  test("what the user puts in a directory that a command has made anew is seen, and kept", async () => {
    const { take, user } = await stagedCli(staging);
    user("mkdir -p src $'é/\\xff'; echo 1 > src/a; echo 1 > $'é/\\xff/a'")();
    const { results, paths } = await take([
      sh("rm -r src; mkdir src; echo 2 > src/a"),
      user("echo mine > src/mine"),
      sh("echo 3 > src/b; cat src/mine é/*/a"),
    ]);
    expect([results[1].stdout, paths]).toEqual(["mine\n1\n", ["src/a", "src/b"]]);
  });

  test("sparse files, endless depth and costly ignore rules neither get past a cap nor wedge the run", async () => {
    const { take, cordon, home } = await stagedCli(staging, { sandbox: { limits: { disk: "600MiB" } } });
    const nest = "(n=$(printf %0200d 0); for i in $(seq 25); do mkdir $n; cd $n; done)";
    const { results, paths, run, wait } = await take([
      sh(`echo good > f; ${nest}; cd; ${nest}`),
      sh("echo dropped > f; truncate -s 900M sparse"),
      sh(`cat f; rm -r 0*; printf '*a%.0s' $(seq 30) > .gitignore; echo b >> .gitignore; touch ${"a".repeat(60)}`),
    ]);
    expect(results[1].stopped).toContain("dropped");
    expect([results[2].stdout, paths]).toEqual(["good\n", [".gitignore", "a".repeat(60), "f"]]);
    await cordon("deny", wait.id);
    expect(readdirSync(join(`${home}-views`, run.id))).toEqual(["blobs", "files", "stage.json"]);
  });

  test("git works in a worktree whose dotfiles are links, and nothing stray is left in it", async () => {
    const { take, user, directory } = await stagedCli(staging);
    user(`
      mkdir ../main; cd ../main; git init -q; echo 1 > a; ln -s ../dotfiles/bashrc .bashrc; ln -s a .env; git add .
      git config remote.origin.url https://TOKEN@example.com; ${GIT} commit -qm first
      git worktree add -q ../work; chown -hR --reference=../work .`)();
    const before = [snapshot(directory), readdirSync(directory)];
    const { results, paths } = await take([
      sh("echo 2 >> a; git log --format=%s; git diff --name-only a; grep -r TOKEN ../main"),
    ]);
    expect(results[0].stdout).toBe("first\na\n");
    expect(paths).toEqual(["a"]);
    expect([snapshot(directory), readdirSync(directory)]).toEqual(before);
  });

  test("a command that is stopped for time keeps its changes, and what all commands add to the disk is capped", async () => {
    const { take } = await stagedCli(staging, { sandbox: { limits: { disk: "600MiB" } } });
    const fill = (name) => sh(`fallocate -l 500M ${name}`);
    const { results } = await take([
      sh("echo 1 > early; sleep 600 & wait", { timeout: 2 }),
      ...[fill("~/one"), fill("two"), sh("ls; ls ~; rm ~/one")],
    ]);
    expect(results[0]).toMatchObject({ stopped: "The command was stopped at its limit on time (2s)." });
    expect(results[2].stopped).toMatch(/limit on disk.*dropped/);
    expect(results[3].stdout).toBe("early\none\n");
  });
});
