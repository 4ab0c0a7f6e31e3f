/** A report's outline in the console's look. What it says, and in what order, is the server's to decide. */
import { Fragment, type ReactNode } from "react";
import { type Block, type Chart, type Item, points, type Span } from "../../src/assess/score/outline.ts";
import { Copyable } from "../parts/copy.tsx";
import { Exact } from "../parts/exact.tsx";
import { Notice } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";

/** Each section is a card, and each of its subsections is folded away. */
export function Outline({ blocks }: { blocks: Block[] }): ReactNode {
  return each(splitAt(2, blocks), (section) => {
    const [opening = [], ...subsections] = splitAt(3, section);
    return (
      <section className="card stack">
        {each(opening, show)}
        {subsections.length > 0 && (
          <div>
            {each(subsections, (subsection) => (
              <details>
                <summary>{each(subsection.slice(0, 1), show)}</summary>
                <div className="stack tight">{each(subsection.slice(1), show)}</div>
              </details>
            ))}
          </div>
        )}
      </section>
    );
  });
}

function splitAt(depth: number, blocks: Block[]): Block[][] {
  const groups: Block[][] = [];
  for (const block of blocks) {
    if (groups.length === 0 || (block.kind === "heading" && block.depth === depth)) groups.push([]);
    groups.at(-1)?.push(block);
  }
  return groups;
}

/** The parts of an outline are known only by their places. */
function each<T>(parts: readonly T[], shown: (part: T, i: number) => ReactNode): ReactNode {
  // biome-ignore lint/suspicious/noArrayIndexKey: they never move.
  return parts.map((part, i) => <Fragment key={i}>{shown(part, i)}</Fragment>);
}

function show(block: Block): ReactNode {
  switch (block.kind) {
    case "heading": {
      // The page has its own h1.
      const Heading = block.depth === 1 ? "h2" : (`h${block.depth}` as const);
      return <Heading>{span(block.text)}</Heading>;
    }
    case "notice":
      return <Notice tone="ask">{span(block.text)}</Notice>;
    case "lead":
      return <p className="lead">{span(block.text)}</p>;
    case "paragraph":
      return <p>{each(block.text, span)}</p>;
    case "list":
      return list(block.items);
    case "table": {
      const columns = block.head.map((heading, i) => [heading, (row: string[]) => row[i] && span(row[i])]);
      return <Table rows={block.rows} keyOf={([name = ""]) => name} columns={Object.fromEntries(columns)} />;
    }
    case "code":
      return <Copyable text={block.text} what="the change" />;
    case "chart":
      return chart(block);
  }
}

function list(items: Item[]): ReactNode {
  return (
    <ul>
      {each(items, ({ text, details = [] }) => (
        <li>
          {each(text, span)}
          {details.length > 0 && list(details.map((detail) => ({ text: detail })))}
        </li>
      ))}
    </ul>
  );
}

function chart({ title, rows, series }: Chart): ReactNode {
  return (
    <figure className="stack tight">
      <figcaption className="eyebrow">{title}</figcaption>
      <dl className="gauges">
        {each(rows, (row, r) => (
          <>
            <dt>{row}</dt>
            {each(series, ({ values }) => (
              <dd>
                <span className="gauge">
                  <span style={{ width: `${(values[r] ?? 0) * 100}%` }} />
                </span>
                <span className="figure">{points(values[r] ?? 0)}</span>
              </dd>
            ))}
          </>
        ))}
      </dl>
    </figure>
  );
}

function span(part: Span): ReactNode {
  if (typeof part === "string") return <Exact text={part} />;
  return "code" in part ? <code>{span(part.code)}</code> : <strong>{span(part.strong)}</strong>;
}
