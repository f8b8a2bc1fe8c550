import type { ReactNode } from "react";
import type { Column } from "../../../../toolkit.ts";

export function ColumnSamples({ columns }: { columns: Column[] }): ReactNode {
  return (
    <div className="scroller" role="group" aria-label="The columns found" tabIndex={0}>
      <table className="table dense">
        <thead>
          <tr>
            <th style={{ width: "28%" }}>Column</th>
            <th style={{ width: 100 }}>Holds</th>
            <th>For example</th>
          </tr>
        </thead>
        <tbody>
          {columns.map(({ path, type, sample }) => (
            <tr key={path}>
              <td className="clip" title={path}>
                <code>{path}</code>
              </td>
              <td className="muted">{type}</td>
              <td className="clip">{sample}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
