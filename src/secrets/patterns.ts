/** Finds text that is shaped like a credential, whoever it belongs to. */
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintRuleCreator, SecretLintSourceCode } from "@secretlint/types";

export type Range = readonly [start: number, end: number];

/**
 * The Secretlint rules that report an exact range and read nothing but the text. They are driven one by one,
 * because the preset lets a `secretlint-disable` comment in the scanned text switch it off.
 */
const RULES = /-(slack|openai|anthropic|linear|sendgrid|shopify|github|npm)$/;

/** What those rules leave out. Where there is a group, it is the secret. */
const MORE = [
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/dg,
  /aws_?secret_?(?:access_?)?key["']?[ \t]{0,8}[:=][ \t]{0,8}["']?([A-Za-z0-9/+]{40})/dgi,
  /\bcordon_(?:ses_[\da-f]{20}_)?[\da-f]{64}/dg,
  /\bAIza[\w-]{35}/dg,
  /\bsk-(?:ant|proj|or|svcacct)-[\w-]{20,}|\bsk-[A-Za-z0-9]{32,}|\b[sr]k_live_\w{16,}/dg,
  /\b(?:glpat-[\w-]{20,}|hf_[A-Za-z]{34}\b|ops_eyJ[\w+/-]{100,}=*)/dg,
  /(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/dg,
  /\bBearer ((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*)/dg,
  /:\/\/[\w.%+~-]{0,128}:(?!\d{1,5}[?#,]|x-oauth-basic@)([^\s/@$<{"'`]{3,256})@/dg,
  /:\/\/(\w{8,256}):x-oauth-basic@/dg,
  /_authToken=["']?([\w.+/=-]{16,})/dg,
  // A key that was cut short is still a key, so the closing line is optional.
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[\w+/=\s\\:,]|-(?!----)){40,}(?:-----END [A-Z ]{1,40}-----)?/dg,
];

/** Nothing shorter can match, and most object keys and many values are shorter. */
const SHORTEST = 10;

export function patternFinder(): (text: string) => Range[] {
  let found: Range[] = [];
  const context = {
    createTranslator: () => () => undefined,
    report: ({ range }: { range: Range }) => found.push(range),
  } as unknown as SecretLintRuleContext;
  const scanners = (rules as SecretLintRuleCreator[])
    .filter((rule) => RULES.test(rule.meta.id))
    .map((rule) => rule.create(context, {}));

  return (text) => {
    found = [];
    if (text.length < SHORTEST) return found;
    // In escaped text, the letter of a `\n` would pass for the start of the word that follows it.
    const content = text.replace(/\\[nrt]/g, "\\\\");
    // Given no file name, the npm rule also looks for two more shapes, and reports the wrong range for them.
    const source = { content, filePath: "text" } as SecretLintSourceCode;
    try {
      for (const scanner of scanners) scanner.file?.(source);
      for (const pattern of MORE) {
        for (const { indices } of content.matchAll(pattern)) found.push((indices?.[1] ?? indices?.[0]) as Range);
      }
      return found;
    } catch {
      // A key-shaped token of many megabytes overflows the matcher's stack. What cannot be scanned is not let through.
      return [[0, text.length]];
    }
  };
}
