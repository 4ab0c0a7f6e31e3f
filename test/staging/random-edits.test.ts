/** Random edits are made both in a run and, by plain shell commands, in a second directory that is the oracle. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { tempDir } from "../support/files.ts";
import { call } from "../support/model-server.ts";
import { bash, STAGINGS, sh, snapshot, stagedCli } from "./support.ts";

const quote = (text) => `'${text}'`;
const name = fc.constantFrom("a", "a", "b", "b", "c d", 'é"\\', "-x\ny");
const path = fc
  .oneof(...[1, 2, 2, 2, 3, 3].map((length) => fc.array(name, { minLength: length, maxLength: length })))
  .map((names) => `./${names.join("/")}`);
const text = fc.constantFrom("", "one\n", "one\ntwo", "one\r\ntwo\r\n", "1\n2\n3\n4\n5\n6\n7\n8\none\n");

const command = fc
  .tuple(path.map(quote), path.map(quote), text.map(quote), fc.constantFrom("target", "other"))
  .chain(([p, q, t, n]) =>
    fc.constantFrom(
      `mkdir -p "$(dirname ${p})"; printf %s ${t} > ${p}`,
      `mkdir -p "$(dirname ${p})"; printf %s ${t} > ${p}`,
      `mkdir -p "$(dirname ${p})"; printf %s ${t} >> ${p}`,
      `find ${p} -type f -exec sed -i s/one/two/ {} +`,
      `mkdir -p "$(dirname ${p})"; printf '\\0\\377\\1' >> ${p}`,
      `mkdir -p ${p}; printf '\\351\\n' > ${p}/$'\\xff\\xfe'`,
      `rm -rf ${p}`,
      `rm -rf ${p}; mkdir -p ${p}`,
      `rm -rf ${p}; printf %s ${t} > ${p}`,
      `test -e ${q} || test -L ${q} || mv -T ${p} ${q}`,
      `test -f ${p} && chmod 755 ${p}`,
      `test -f ${p} && chmod 600 ${p}`,
      `rm -rf ${p}; ln -sT -- ${n} ${p}`,
    ),
  );
const script = (length) => fc.array(command, length).map((commands) => `umask 022; ${commands.join("; ")}; true`);

/** Each has what it comes to in the oracle, if Cordon accepts it. */
const real = (p) => `"$(realpath -m ${quote(p)})"`;
const last = (p) => `"$(realpath -m "$(dirname ${quote(p)})")/$(basename ${quote(p)})"`;
const edit = fc.oneof(
  { weight: 3, arbitrary: script({ minLength: 1, maxLength: 4 }).map((line) => [sh(line), line]) },
  fc
    .tuple(path, text)
    .map(([path, content]) => [
      call("fs.write", { path, content }),
      `mkdir -p "$(dirname ${real(path)})"; printf %s ${quote(content)} > ${real(path)}`,
    ]),
  path.map((path) => [
    call("fs.edit", { path, old: "one", new: "uno", all: true }),
    `sed -i s/one/uno/g ${real(path)}`,
  ]),
  path.map((path) => [call("fs.delete", { path }), `rm -r ${last(path)}`]),
  fc
    .tuple(path, path)
    .map(([from, to]) => [
      call("fs.move", { from, to }),
      `mkdir -p "$(dirname ${last(to)})"; mv -T ${last(from)} ${last(to)}`,
    ]),
);

test.each(STAGINGS.map((staging, seed) => [...staging, seed]))(
  "staged %s, apply makes the workspace equal the view, so does the patch, and undo restores it",
  async (_how, staging, seed) => {
    const { cordon, directory, user, take } = await stagedCli(staging);
    let changes = 0;
    const property = fc.asyncProperty(
      script({ minLength: 25, maxLength: 25 }),
      fc.array(edit, { minLength: 20, maxLength: 20 }),
      async (start, edits) => {
        const [oracle, patched] = [tempDir(), tempDir()];
        user(`find . -mindepth 1 -delete; ${start}`)();
        for (const other of [oracle, patched]) bash(other, start);
        const before = snapshot(directory);

        const { run, wait, results } = await take(edits.map(([step]) => step));
        expect(snapshot(directory)).toEqual(before);
        for (const [i, [, line]] of edits.entries()) if (!/^Error/.test(results[i])) bash(oracle, line);

        const { bytes } = await cordon("diff", run.id, "--patch");
        bash(patched, "find . -mindepth 1 -type d -empty -delete; git apply --allow-empty", bytes);
        expect(snapshot(patched, { gitOnly: true })).toEqual(snapshot(oracle, { gitOnly: true }));

        expect(await cordon("approve", wait.id)).toMatchObject({ code: 0 });
        expect(snapshot(directory)).toEqual(snapshot(oracle));
        expect(await cordon("undo", run.id)).toMatchObject({ code: 0 });
        expect(snapshot(directory)).toEqual(before);
        changes += wait.args.changes.length;
      },
    );
    await fc.assert(property, {
      seed,
      numRuns: Number(process.env.CORDON_TEST_CASES ?? 4),
      unbiased: true,
      endOnFailure: true,
    });
    expect(changes).toBeGreaterThan(30);
  },
);
