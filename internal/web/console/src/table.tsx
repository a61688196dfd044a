import type { Column } from "./api";
import { timestamp } from "./format";
import type { Cell, Row } from "./row";
import { isNumeric } from "./series";

/** A longer value is cut, since laying it out would hold up the page. */
const maxCellLength = 2000;

function textOf(cell: Cell | undefined, column: Column) {
  if (cell === null || cell === undefined) return <span class="null">NULL</span>;
  if (column.type === "TIMESTAMP") return timestamp(cell);
  return cell.length > maxCellLength ? `${cell.slice(0, maxCellLength)}…` : cell;
}

export function Table({ label, columns, rows }: { label: string; columns: Column[]; rows: Row[] }) {
  const classes = columns.map((column) => (isNumeric(column) ? "number" : undefined));
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label={label}>
      <table class="data">
        <thead>
          <tr>
            {columns.map((column, i) => (
              <th scope="col" class={classes[i]}>
                {column.name} <small>{column.type === "TIMESTAMP" ? "UTC" : column.type}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {columns.map((column, i) => (
                <td class={classes[i]}>{textOf(row[i], column)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
