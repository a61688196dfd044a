/** Cell is a value as text, or NULL. Numbers stay text, since a double would round them. */
export type Cell = string | null;
export type Row = Cell[];

/** parseRow reads a line such as {"row":[1,"a"]}. Arrays, maps and structs keep their JSON. */
export function parseRow(line: string): Row {
  const row: Row = [];
  let start = line.indexOf("[") + 1;
  for (let at = start, depth = 0; depth >= 0 && at < line.length; at++) {
    const c = line[at];
    if (c === '"') {
      for (at++; at < line.length && line[at] !== '"'; at++) if (line[at] === "\\") at++;
    } else if (c === "[" || c === "{") {
      depth++;
    } else if (c === "]" || c === "}" ? --depth < 0 : c === "," && depth === 0) {
      if (at > start) row.push(parseCell(line.slice(start, at)));
      start = at + 1;
    }
  }
  return row;
}

function parseCell(json: string): Cell {
  if (json === "null") return null;
  return json[0] === '"' ? JSON.parse(json) : json;
}
