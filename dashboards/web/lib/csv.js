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

/** @param {string} title @param {Table} table */
export function downloadCsv(title, table) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([toCsv(table)], { type: "text/csv" }));
  link.download = `hushbeat-${title.toLowerCase().replace(/\W+/g, "-")}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
