import { expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { scene, skillFile } from "./support.ts";

const at = (name, file = "SKILL.md") => `.agents/skills/${name}/${file}`;
const skills = (texts) => Object.fromEntries(Object.entries(texts).map(([name, text]) => [at(name), text]));

test("SKILL.md is read as people write and save it", async () => {
  const written = {
    bom: [`\uFEFF${skillFile("Plain.")}`, "Plain."],
    colon: [skillFile("Use when: issue #5 is open"), "Use when: issue #5 is open"],
    crlf: [skillFile(">-\n  Two\n  lines.").replaceAll("\n", "\r\n"), "Two lines."],
    "half-quoted": [skillFile('"Ship it" means: release'), '"Ship it" means: release'],
    invalid: [skillFile("Fine.", "Do the thing.", "argument-hint: [a] [b]\nmetadata:\n  description: No.\n"), "Fine."],
    literal: [skillFile("|\n  One: two\n\n  - three"), "One: two - three"],
    quoted: [skillFile("'It''s \"so\": yes' # why"), 'It\'s "so": yes'],
    spaced: [`\n--- \ndescription:\n  On the next line: too\n---  \n\nDo the thing.`, "On the next line: too"],
    unindented: [skillFile('"Two\nlines."', "Do the thing.", "# Why.\nlicense: MIT\n"), "Two lines."],
    überblick: [skillFile("2024"), "2024"],
    हिंदी: [skillFile("With vowel signs."), "With vowel signs."],
  };
  const entries = Object.entries(written);
  const files = skills(Object.fromEntries(entries.map(([name, [text]]) => [name, text])));
  const { take } = await scene({ ...files, "AGENTS.md": "\uFEFFOne.\r\nTwo.\r\n", ".agents/skills/README.md": "" });
  const loads = entries.map(([skill]) => call("skill.workspace", { skill }));
  const { results, warnings } = await take([[call("skill.workspace"), ...loads]]);

  expect(results[0]).toContain("\n\nOne.\nTwo.\n\n");
  expect(results[0].match(/^- .*/gm)).toEqual(entries.map(([name, [, meant]]) => `- ${name}: ${meant}`));
  expect(new Set(results.slice(1))).toEqual(new Set(["Do the thing."]));
  expect(warnings).not.toContain("left out");
});

test("a name that was saved with its accents apart is found as a model writes it", async () => {
  const { take } = await scene({ [at("cafe\u0301")]: skillFile(), [at("cafe\u0301", "me\u0301nu.md")]: "Soup." });
  const { results } = await take([call("skill.workspace", { skill: "caf\u00e9", file: "m\u00e9nu.md" })]);
  expect(results).toEqual(["Soup."]);
});

test("what cannot be used is left out with its cause, and the rest is kept", async () => {
  const faults = {
    bare: ["# No front matter", "must begin with its name and description"],
    blank: [skillFile(""), "has no description"],
    long: [skillFile("x".repeat(1025)), "longer than 1024 characters"],
    large: [skillFile("Fine.", "x".repeat(256 * 1024)), "larger than the limit of 256 KiB"],
    wide: [Buffer.from(`\uFEFF${skillFile()}`, "utf16le"), "Save it as UTF-8"],
    "two words": [skillFile(), "is not a valid name"],
    "unseen\uFE01": [skillFile(), "is not a valid name"],
    many: [skillFile(), "limit of 1000 files"],
    heavy: [skillFile(), "larger than the limit of 16 MiB"],
  };
  const { take } = await scene({
    ...skills({
      ...Object.fromEntries(Object.entries(faults).map(([name, [text]]) => [name, text])),
      good: skillFile(),
    }),
    ...Object.fromEntries(Array.from({ length: 1000 }, (_, i) => [at("many", `${i}`), ""])),
    [at("heavy", "data")]: Buffer.alloc(16 * 2 ** 20),
    [at("lower", "skill.md")]: skillFile(),
    ".claude/skills/good/SKILL.md": skillFile("Another."),
    "AGENTS.md": "x".repeat(64 * 1024 + 1),
  });
  const { results, warnings } = await take([call("skill.workspace")]);

  expect(results[0].match(/^- .*/gm)).toEqual(["- good: Does a thing."]);
  for (const [name, [, cause]] of Object.entries(faults))
    expect(warnings).toMatch(RegExp(`/${name.replace("\uFE01", ".+")} is left.*${cause}`));
  expect(warnings).toContain("lower is left out. It has no file called SKILL.md");
  expect(warnings).toContain(".claude/skills/good is left out. .agents/skills/good has the same name.");
  expect(warnings).toContain("AGENTS.md is larger than the limit of 64 KiB");
});
