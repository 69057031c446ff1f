// Calls the collector's API, by URLs relative to the page, with the reader's token.

/** @typedef {Record<string, string | number | string[] | null | undefined>} Query */

// Collectors under different prefixes of one origin have different tokens.
const TOKEN_KEY = `hushbeat token ${new URL(".", location.href).pathname}`;

// Longer than the collector gives a query, so only a hung collector or connection takes this long.
const ANSWER_TIME_MS = 60_000;

const storage = tabStorage();

/** A browser that blocks cookies refuses its storage too. The token then lasts until a reload. */
function tabStorage() {
  try {
    return sessionStorage;
  } catch {
    const items = new Map();
    return {
      getItem: (/** @type {string} */ key) => items.get(key) ?? null,
      setItem: items.set.bind(items),
      removeItem: items.delete.bind(items),
    };
  }
}

/** The read token, kept until the tab closes. */
export const token = {
  get: () => storage.getItem(TOKEN_KEY),
  set: (/** @type {string} */ value) => storage.setItem(TOKEN_KEY, value),
  forget: () => storage.removeItem(TOKEN_KEY),
};

export class ApiError extends Error {
  /** @param {number} status 0 when there was no answer. @param {string} message @param {string} [code] The collector's. */
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** The token is missing, wrong, or of another kind. */
  get needsToken() {
    return this.code === "unauthorized" || this.code === "forbidden";
  }

  /** The token is good, but its limits leave this out. */
  get isLimited() {
    return this.code === "limited";
  }
}

let clockSkewMs = 0;

/** The time on the collector's clock, which decides what "today" is. */
export const now = () => Date.now() + clockSkewMs;

/** @param {string} path @param {Query} [query] */
export function apiUrl(path, query = {}) {
  const url = new URL(`api/v1/${path}`, location.href);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
  }
  return url.href;
}

/**
 * @param {string} url @param {AbortSignal} [signal]
 * @param {{method?: string, body?: string, token?: string}} [request] A token replaces the reader's.
 */
export async function fetchText(url, signal, { method, body, token: given } = {}) {
  // Not in `Authorization`, where it would replace a proxy's basic auth. Sent even if empty, so
  // that the collector refuses with 403: at a 401, the browser would forget the proxy's password.
  const headers = { "Hushbeat-Token": given ?? token.get() ?? "" };
  const deadline = AbortSignal.timeout(ANSWER_TIME_MS);
  let response, text;
  try {
    response = await fetch(url, {
      method,
      headers,
      body,
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
      cache: "no-store",
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The collector did not answer. Check that it is running.");
  }
  const date = Date.parse(response.headers.get("Date") ?? "");
  if (!Number.isNaN(date)) clockSkewMs = date - Date.now();
  if (!response.ok) throw refusal(response.status, text);
  if (response.headers.get("Content-Type")?.startsWith("text/html")) {
    throw new ApiError(502, "A proxy answered with a page of its own. Reload to sign in to it.");
  }
  return text;
}

/** @param {number} status @param {string} body */
export function refusal(status, body) {
  try {
    const { message, code } = JSON.parse(body).error;
    return new ApiError(status, String(message), code);
  } catch {
    const message = `The collector, or a proxy before it, answered with status ${status}.`;
    return new ApiError(status, message);
  }
}
