import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { DECLARED, mailProject, tampered } from "./support.ts";

const findingsOf = ({ criteria }) =>
  criteria.flatMap(({ mechanisms }) => mechanisms.flatMap(({ findings }) => findings));
const levelsOf = ({ criteria }) =>
  Object.fromEntries(
    criteria.map(({ id, mechanisms: [own] }) => [id, own?.findings.map(({ level }) => level).join("") ?? "absent"]),
  );

test("the default configuration has the levels that the manual gives, each with its evidence", async () => {
  const { code, json, stderr } = await project().cordon("score", "--json", "--min", "9.5");
  const page = readFileSync("docs/controls.md", "utf8");
  const documented = [...page.matchAll(/^\| (C\d+) [^|]+\| (\d) (\d) (\d) (\d) /gm)].map(([, id, ...levels]) => [
    id,
    levels.join(""),
  ]);

  expect(levelsOf(json)).toEqual(Object.fromEntries(documented));
  expect(page).toContain(`**${json.total.toFixed(1)}**`);
  expect(json.notices.join()).toContain("self-assessment");
  expect(findingsOf(json).filter(({ evidence, inferred }) => evidence.length === 0 || inferred)).toEqual([]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("below 9.5")]);
});

test("each weakening lowers the score, and an improvement gains what it says", async () => {
  const send = { name: "mail", tool: "mail.send", action: "allow" };
  const scoreOf = async (more) => {
    const base = { agents: { helper: { tools: ["mail.search", "mail.send"] } } };
    return (await mailProject({ ...base, ...more }).run("score", "--json")).json;
  };
  const pinned = { policies: [{ ...send, pin: { to: "*@example.com" } }] };
  const [asking, allowing, open, mended] = await Promise.all([
    scoreOf({}),
    scoreOf(pinned),
    scoreOf({
      policies: [{ ...send, pin: { to: "*@*" } }],
      limits: { cost_usd: 5000 },
      retention: "forever",
      web: { hosts: ["*"] },
      tools: { ...DECLARED, search: { ...DECLARED.search, trusted: ["id"] } },
    }),
    scoreOf({ policies: [{ ...pinned.policies[0], until: "2100-01-01T00:00:00Z" }] }),
  ]);

  expect(levelsOf(asking)).toMatchObject({ C2: "4442", C3: "3443", C4: "absent", C5: "3342", C6: "3443", C10: "4443" });
  expect(levelsOf(allowing)).toMatchObject({ C2: "4431", C5: "3341" });
  expect(levelsOf(open)).toMatchObject({ C2: "4421", C3: "2333", C5: "2230", C6: "3433", C10: "4411" });
  expect(open.exact < allowing.exact && allowing.exact < asking.exact).toBe(true);
  expect(open.critical_gaps).toMatchObject([{ cap: "C5-WORSTCASE" }]);
  expect(open.improvements[0].title).toContain("Narrow each pin");
  expect(open.criteria[4].mechanisms[0].findings[1]).toMatchObject({ level: 2, inferred: true });
  const promised = allowing.improvements.find(({ change }) => change?.includes("until"));
  expect(mended.exact - allowing.exact).toBeCloseTo(promised.gain);
});

test("a control that fails its probe loses its levels, and what cannot be tried is inferred", async () => {
  const broken = tampered({
    "const value = redactor.json(whole);": "const value = whole;",
    'argv: ["true"]': 'argv: ["false"]',
  });
  const { json } = await project({}, {}, broken).cordon("score", "--json");

  expect(levelsOf(json)).toMatchObject({ C8: "0010", C4: "2232" });
  expect(json.criteria[3].mechanisms[0].findings[0]).toMatchObject({ inferred: true });
  expect(findingsOf(json).filter(({ inferred, level }) => inferred && level > 2)).toEqual([]);
  expect(json.confidence).toBe("low");
});
