// A figure's table as a CSV file.

/** @import { Table, Value } from "./types.js" */

/** @param {Value | undefined} value */
function cell(value) {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet would run such text as a formula.
  const text = /^[=+\-@\t\r]/.test(value) && Number.isNaN(Number(value)) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Numbers are exact, shares are fractions, and an unknown is empty. @param {Table} table */
function toCsv({ columns, rows }) {
  const header = columns.map(({ label, kind }) => (kind === "duration" ? `${label} (s)` : label));
  return [header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}

// Most file systems take 255 bytes.
const MOST_NAME_CHARACTERS = 220;

/** @param {string[]} parts */
function fileName(parts) {
  const safe = (/** @type {string} */ part) =>
    part
      .toLowerCase()
      .replace(/[^\w.=+]+/g, "-")
      .replace(/^-|-$/g, "");
  const name = `hushbeat-${parts.map(safe).join("_")}`;
  const isCut = name.length > MOST_NAME_CHARACTERS;
  return `${name.slice(0, MOST_NAME_CHARACTERS)}${isCut ? "_and-more" : ""}.csv`;
}

/** @param {string[]} subject What the table is of, for the file's name. @param {Table} table */
export function downloadCsv(subject, table) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([toCsv(table)], { type: "text/csv" }));
  link.download = fileName(subject);
  link.click();
  URL.revokeObjectURL(link.href);
}
