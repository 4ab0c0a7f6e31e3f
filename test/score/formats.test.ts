import { marked } from "marked";
import { expect, test } from "vitest";
import { toHtml } from "../../src/assess/score/html.ts";
import { toMarkdown } from "../../src/assess/score/markdown.ts";
import { reportOf } from "../../src/assess/score/report.ts";
import { outlineOf } from "../../src/assess/score/sections.ts";
import { showScore } from "../../src/cli/views/score.ts";
import { card, parsed, rating, scored } from "./support.ts";

const toText = (outline) => showScore(outline, (_, text) => text, 200);
const FORMATS = Object.entries({ text: toText, markdown: toMarkdown, html: toHtml });
const ratedAs = (as) => scored({ C1: "2222" }, { rated: { by: "A team", as, date: "2030-01-31" } });

test.each(FORMATS)("%s has every section, in order", (_, render) => {
  expect(render(outlineOf([ratedAs("reviewer")]))).toMatch(
    /0\.5 of 10.*What was scored.*surface.*Scores.*Critical gaps.*Findings.*agent\.py:1.*For level 3.*Rule of Two.*Improvements.*Limitations/s,
  );
});

test.each(FORMATS)("%s says before the score whose word it is", (_, render) => {
  const top = (as) => render(outlineOf([ratedAs(as)])).split("0.5 of 10")[0];
  expect(top("self")).toContain("This is a self-assessment.");
  expect(top("model")).toContain("This card is model-labelled.");
  expect(top("reviewer")).toContain("The evidence was not checked");
  expect(top("reviewer")).not.toMatch(/self-assessment|model-labelled/);
});

test.each(FORMATS)("%s compares several reports, and tells namesakes apart", (_, render) => {
  const [comparison] = render(outlineOf([ratedAs("model"), scored({ C1: "4444" })])).split("Score: Sample");
  expect(comparison).toContain("Sample (1): This card is model-labelled.");
  expect(comparison.replace(/<.*?>|\|/g, " ")).toMatch(/C1 Identity +0\.500 +1\.000.*Total +0\.5 +1\.0/s);
});

test.each(FORMATS)("%s shows what only a rating of a configuration has", (_, render) => {
  const { assessment } = parsed(card());
  assessment.criteria.C1.strength.evidence = [
    { kind: "config", key: "limits.turns", value: "50" },
    { kind: "drill", probe: "canary", result: "blocked" },
  ];
  const improvements = [{ title: "Use gVisor.", change: "sandbox:\n  backend: gvisor\n", gain: 0.075 }];
  expect(render(outlineOf([reportOf({ ...assessment, improvements })]))).toMatch(
    /limits\.turns: 50.*canary: blocked.*\+0\.075.*sandbox:\n +backend: gvisor/s,
  );
});

/** A comparison in which every text that a card can hold is this one. */
function outlineWith(text) {
  const line = text.replace(/\p{Cc}/gu, " ");
  const evidence = [
    { search: line, in: `a${line}`, hits: 1 },
    { file: `a${line}`, lines: 1 },
  ];
  const strength = { level: 1, says: text, next: text, evidence };
  const mechanism = { ...rating("1111"), strength, caps: [{ id: "G2", reason: text, evidence }] };
  const report = scored(
    { C1: { ...mechanism, alternatives: [{ ...mechanism, name: text }] }, C2: { absent: { says: text, evidence } } },
    {
      product: { name: text, version: text, source: text },
      rated: { by: text, as: "model", date: "2030-01-31" },
      surface: { [text]: text },
      limitations: [text],
    },
  );
  return outlineOf([report, { ...report, improvements: [{ title: text, change: text, gain: 1 }] }]);
}

const PLAIN = outlineWith("plain");
const tagsOf = (html) => html.match(/<\/?\w+/g).filter((tag) => !tag.endsWith("code"));
const [HTML_TAGS, MARKDOWN_TAGS] = [tagsOf(toHtml(PLAIN)), tagsOf(marked(toMarkdown(PLAIN)))];

test.each([
  '</title></text><script>alert(1)</script><img src="x"> &lt;',
  "![a](https://example.com/a) [b](c) www.example.com a@example.com <https://example.com>",
  "a | b \\| `c@d\\|` ``` *e* _f_ ~~g~~ \\",
  "1. a\n\n# Critical gaps\n```\n<b>\n- c",
  "---",
  "a\u001b[2J\u009b1m\r\u202eb\u0007",
])("a card's text stays text: %j", (text) => {
  const outline = outlineWith(text);
  const [html, markdown, terminal] = [toHtml(outline), toMarkdown(outline), toText(outline)];
  expect(tagsOf(html)).toEqual(HTML_TAGS);
  expect(tagsOf(marked(markdown))).toEqual(MARKDOWN_TAGS);
  expect(terminal.match(/^\S/gm)).toEqual(toText(PLAIN).match(/^\S/gm));
  expect(html + markdown + terminal).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
});

test("the page forbids everything but its own style, and draws each bar to its score", () => {
  const html = toHtml(outlineOf([scored({ C1: "4444", C2: "2222" })]));
  expect(html).toMatch(/Content-Security-Policy" content="default-src 'none'; style-src 'sha256-/);
  expect(html).not.toMatch(/<script|<link|src=|href=|url\(|style=/);
  const widths = [...html.matchAll(/<rect [^>]*width="([\d.]+)"[^>]*fill=/g)].map(([, width]) => Number(width));
  expect(widths.map((width) => width / widths[0])).toEqual([1, 0.5, 0, 0, 0, 0, 0, 0, 0, 0]);
});
