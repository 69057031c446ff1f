// The reader's place, kept in the URL: #/PAGE?period=30d&gpuName=X&view.sort=requests.
//
// Dates and filters follow the reader from page to page. Options (`view.`) belong to one page.

const OPTION = "view.";
const DATES = ["period", "from", "to"];

/** @typedef {Record<string, string | string[] | null>} Changes Null removes a parameter. */

export class Route {
  /** @param {string} hash */
  constructor(hash) {
    const [, path = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
    this.path = path.replace(/\/$/, "");
    this.params = new URLSearchParams(query);
  }

  /** Each filtered dimension with its values. The empty value is "unknown". */
  get filters() {
    const names = [...this.params.keys()].filter(
      (name) => !DATES.includes(name) && !name.startsWith(OPTION),
    );
    return Object.fromEntries(names.map((name) => [name, this.params.getAll(name)]));
  }

  /** @param {string} name */
  option(name) {
    return this.params.get(OPTION + name);
  }

  /** Changes an option in place, for the links that are made from now on. @param {string} name @param {string} value */
  setOption(name, value) {
    if (value) this.params.set(OPTION + name, value);
    else this.params.delete(OPTION + name);
  }

  get href() {
    return link(this.path, this.params, {});
  }

  /** A link to this page with other filters or dates, from its first row. @param {Changes} changes */
  with(changes) {
    return link(this.path, this.params, { [`${OPTION}cursor`]: null, ...changes });
  }

  /** A link to this page with other options. @param {Changes} options */
  withOptions(options) {
    return this.with(prefixed(options));
  }

  /**
   * A link to another page that keeps the dates and the filters.
   * @param {string} path @param {Changes} [filters] @param {Changes} [options]
   */
  to(path, filters = {}, options = {}) {
    const kept = [...this.params].filter(([name]) => !name.startsWith(OPTION));
    return link(path, new URLSearchParams(kept), { ...filters, ...prefixed(options) });
  }

  withoutFilters() {
    return this.with(Object.fromEntries(Object.keys(this.filters).map((name) => [name, null])));
  }
}

/** @param {Changes} options */
const prefixed = (options) =>
  Object.fromEntries(Object.entries(options).map(([name, value]) => [OPTION + name, value]));

/** @param {string} path @param {URLSearchParams} params @param {Changes} changes */
function link(path, params, changes) {
  const next = new URLSearchParams(params);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values ?? []].flat()) next.append(name, value);
  }
  const query = next.toString();
  return `#/${path}${query && `?${query}`}`;
}

/** @param {string} href */
export function go(href) {
  location.hash = href;
}
