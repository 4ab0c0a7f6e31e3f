import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { notices } from "../../scripts/notices.js";
import { tempDir } from "../support/files.ts";

const packageWith = (license, files = {}) =>
  tempDir({ "package.json": JSON.stringify({ name: "left-pad", version: "1.0.0", license }), ...files });

test("the notices name each package that is in a bundle, the console's too, or is installed", () => {
  const named = readFileSync("dist/THIRD-PARTY-NOTICES.txt", "utf8").match(/(?<=^={80}\n)\S+/gm);
  const chunks = readdirSync("dist").filter((name) => /\.c?js$/.test(name));
  const marks = /(?<=^\/\/#region (node_modules\/\S+\/)?node_modules\/)(@[^/]+\/)?[^/]+/gm;
  const bundled = chunks.flatMap((name) => readFileSync(`dist/${name}`, "utf8").match(marks) ?? []);
  expect(bundled).toContain("commander");
  expect([...bundled, "react", "better-sqlite3", "bindings"].filter((name) => !named.includes(name))).toEqual([]);
  expect(named).not.toContain("vitest");
});

test.each(["GPL-3.0-only", "(MIT AND AGPL-3.0-only)", "SEE LICENSE IN terms.txt", undefined])(
  "the licence %s fails the build",
  (license) => {
    expect(() => notices([packageWith(license)])).toThrow(/^left-pad 1.0.0 has the licence/);
  },
);

test.each([
  [{ "LICENSE.md": "The terms.", NOTICE: "The credit." }, "The terms.\n\nThe credit."],
  [{ "README.md": "# left-pad\n\n## License\n\nThe terms." }, "## License\n\nThe terms."],
])("a notice has the text from %j", (files, text) => {
  expect(notices([packageWith("(GPL-3.0-only OR MIT)", files)])).toContain(`OR MIT)\n\n${text}\n`);
});
