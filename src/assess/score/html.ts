/** An outline as one page, which runs nothing and fetches nothing. */
import { hash } from "node:crypto";
import { printable, visible } from "../../core/printable.ts";
import { type Block, type Chart, type Item, oneLine, points, type Span } from "./outline.ts";

const SERIES = ["#2f6fde", "#d9730d", "#14946b", "#b455c8", "#d1435b", "#7d8590"];

const STYLE = `
:root { color-scheme: light dark; --ink: #1c2128; --soft: #555e69; --page: #fff; --well: #f0f2f5; --rule: #d5dae0; --warn: #fff4d1 }
@media screen and (prefers-color-scheme: dark) {
  :root { --ink: #e4e9ef; --soft: #a3adb9; --page: #12161c; --well: #222932; --rule: #39424e; --warn: #3b3010 }
}
body { margin: 0; background: var(--page); color: var(--ink); font: 16px/1.5 system-ui, sans-serif }
main { max-width: 50rem; margin: 0 auto; padding: 1rem 1.25rem 4rem; overflow-wrap: break-word }
h1 { font-size: 1.75rem; line-height: 1.2 }
h1:not(:first-child) { margin-top: 4rem; break-before: page }
h2 { margin-top: 2rem; padding-bottom: .25rem; border-bottom: 1px solid var(--rule); font-size: 1.25rem }
h3, h4 { margin: 1.25rem 0 .25rem }
h1, h2, h3, h4 { break-after: avoid }
.notice { padding: .6rem .9rem; border-left: 4px solid #d4a017; background: var(--warn); font-weight: 600 }
.lead { font-size: 1.5rem; font-weight: 700 }
ul { margin: .5rem 0; padding-left: 1.25rem }
li ul { margin: 0 0 .4rem; color: var(--soft); font-size: .9rem }
code, pre { border-radius: 4px; background: var(--well); font: .875em ui-monospace, monospace; white-space: pre-wrap }
code { padding: .1em .3em }
pre { padding: .75rem }
.wide { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .5rem; border-bottom: 1px solid var(--rule); text-align: left }
tbody th { font-weight: 400 }
svg { display: block; width: 100%; min-width: 32rem; margin: 1rem 0; fill: var(--ink); font-size: 13px }
.track { fill: var(--well) }
li, pre, svg, table { break-inside: avoid }
@media print { body { font-size: 11pt } main { max-width: none; padding: 0 } .wide { overflow: visible } }
`;

export function toHtml(blocks: Block[]): string {
  const policy = `default-src 'none'; style-src 'sha256-${hash("sha256", STYLE, "base64")}'; base-uri 'none'; form-action 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${prose(blocks.find((block) => block.kind === "heading")?.text ?? "")}</title>
<style>${STYLE}</style>
</head>
<body>
<main>
${blocks.map(show).join("\n")}
</main>
</body>
</html>
`;
}

function show(block: Block): string {
  switch (block.kind) {
    case "heading":
      return `<h${block.depth}>${prose(block.text)}</h${block.depth}>`;
    case "notice":
    case "lead":
      return `<p class="${block.kind}">${prose(block.text)}</p>`;
    case "paragraph":
      return `<p>${line(block.text)}</p>`;
    case "list":
      return list(block.items);
    case "table": {
      const head = block.head.map((cell) => `<th scope="col">${prose(cell)}</th>`).join("");
      const cell = (text: string, i: number): string =>
        i === 0 ? `<th scope="row">${prose(text)}</th>` : `<td>${prose(text)}</td>`;
      const rows = block.rows.map((row) => `<tr>${row.map(cell).join("")}</tr>`).join("\n");
      return `<div class="wide"><table><thead><tr>${head}</tr></thead><tbody>\n${rows}\n</tbody></table></div>`;
    }
    case "code":
      return `<pre>${escaped(printable(block.text))}</pre>`;
    case "chart":
      return `<div class="wide">${chart(block)}</div>`;
  }
}

function list(items: Item[]): string {
  const item = ({ text, details = [] }: Item): string =>
    `<li>${line(text)}${details.length > 0 ? list(details.map((each) => ({ text: each }))) : ""}</li>`;
  return `<ul>\n${items.map(item).join("\n")}\n</ul>`;
}

/** A group of bars for each row, under a key if there are several series. */
function chart({ title, rows, series }: Chart): string {
  const left = 205;
  const width = 500;
  const pitch = series.length > 1 ? 14 : 20;
  const gap = 9;
  const [top, group] = [series.length > 1 ? series.length * 20 + gap : 0, series.length * pitch + gap];
  const rect = (y: number, length: number, paint: string): string =>
    `<rect x="${left}" y="${y}" width="${length}" height="${pitch - 2}" rx="2" ${paint}/>`;
  const text = (x: number, y: number, words: string): string =>
    `<text x="${x}" y="${y + pitch / 2 + 4}">${prose(words)}</text>`;
  const bars = series.flatMap(({ name, values }, s) => {
    const fill = `fill="${SERIES[s % SERIES.length]}"`;
    const key = top > 0 ? [rect(s * 20, 24, fill) + text(left + 32, s * 20, name)] : [];
    const bar = (value: number, r: number): string => {
      const y = top + r * group + s * pitch;
      return rect(y, width, 'class="track"') + rect(y, value * width, fill) + text(left + width + 8, y, points(value));
    };
    return [...key, ...values.map(bar)];
  });
  const labels = rows.map((row, r) => text(0, top + r * group + ((series.length - 1) * pitch) / 2, row));
  const box = `0 0 ${left + width + 55} ${top + rows.length * group}`;
  return `<svg viewBox="${box}" role="img"><title>${prose(title)}</title>\n${[...labels, ...bars].join("\n")}\n</svg>`;
}

function line(spans: Span[]): string {
  const shown = spans.map((span) => {
    if (typeof span === "string") return prose(span);
    return "code" in span ? `<code>${escaped(visible(span.code))}</code>` : `<strong>${prose(span.strong)}</strong>`;
  });
  return shown.join("");
}

function prose(text: string): string {
  return escaped(oneLine(text));
}

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
