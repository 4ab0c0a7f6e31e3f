import type { ReactNode } from "react";
import "./table.css";

interface TableProps<T> {
  rows: readonly T[];
  keyOf(row: T): string;
  /** By heading. `actions` has none that is seen. */
  columns: Record<string, (row: T) => ReactNode>;
}

/** On a phone, each row is a card. */
export function Table<T>({ rows, keyOf, columns }: TableProps<T>): ReactNode {
  const headings = Object.keys(columns);
  return (
    <table className="table">
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading}>{heading === "actions" ? <span className="unseen">{heading}</span> : heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {headings.map((heading) => (
              <td key={heading} data-heading={heading}>
                {columns[heading]?.(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
