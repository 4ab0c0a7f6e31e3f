import { expect, test } from "vitest";
import { matchesPattern } from "./pattern.ts";

const CASES = {
  "https://*.example.org/**": {
    matches: ["https://a.example.org/", "https://bücher.example.org/a"],
    refuses: [
      "https:////a.example.org/",
      "https://evil.example%2e.example.org/",
      'https://evil.example"a.example.org/',
    ],
  },
  "good.example/**": {
    matches: ["good.example//a", ".//good.example/a"],
    refuses: ["evil.example//../good.example/a", ".//evil.example/../good.example/a", "good.example/\u2025/a"],
  },
  "*@example.com": {
    matches: ["ada@example.com", "ada.l+tag@example.com"],
    refuses: [
      "ada@example.com.evil.example",
      "ada@evilexample.com",
      "eve@evil.example,ada@example.com",
      "eve@evil.example;ada@example.com",
      "eve@evil.example ada@example.com",
      "eve\nbcc@example.com",
      "Eve <eve>@example.com",
      "eve\uFF20evil.example\uFF0Cada@example.com",
      "https://evil.example/@example.com",
      "eve\u037Eada@example.com",
    ],
  },
  "https://example.com/docs/**": {
    matches: [
      "https://example.com/docs/a/b",
      "HTTPS://EXAMPLE.com:443/docs/a",
      "https://example.com/docs/a#dropped",
      "https://example.com/x/../docs/a",
    ],
    refuses: [
      "http://example.com/docs/a",
      "https://example.com:8443/docs/a",
      "https://example.com/docs/a?leak=1",
      "https://example.com/docs/../admin",
      "https://example.com/docs/%2e%2e/admin",
      "https://example.com/docs/..%2fadmin",
      "https://example.com/docs/..;/admin",
      "https://example.com/docsx",
      "https://example.com@evil.example/docs/a",
      "https://leak@example.com/docs/a",
      "https://example.com\\@evil.example/docs/a",
      "https://example.com.evil.example/docs/a",
      "//example.com/docs/a",
    ],
  },
  "https://*.example.com/search?**": {
    matches: ["https://www.example.com/search?q=1", "https://a.b.example.com/search"],
    refuses: ["https://example.com/search", "https://evil.example/.example.com/search", "https://a.example.com/x?q=1"],
  },
  "reports/*.md": {
    matches: ["reports/may.md", "./reports/may.md", "reports/x/../may.md"],
    refuses: ["reports/a/b.md", "reports/../may.md", "/reports/may.md", "reports\\..\\x.md", "x/../reports/may.md"],
  },
  "**": { matches: ["a", "a/b/c"], refuses: ["../a", "a/../../b", "/etc/passwd", "~/a", "https://evil.example/"] },
  "#general": { matches: ["#general"], refuses: ["#General", "#general ", "#general2"] },
};

for (const [pattern, { matches, refuses }] of Object.entries(CASES)) {
  test.each(matches)(`${pattern} matches %j`, (value) => expect(matchesPattern(pattern, value)).toBe(true));
  test.each(refuses)(`${pattern} refuses %j`, (value) => expect(matchesPattern(pattern, value)).toBe(false));
}

test("a value that would make a regular expression backtrack for ever is just refused", () => {
  expect(matchesPattern("*a*a*a*a*a*a*a*a*b", "a".repeat(8000))).toBe(false);
});
