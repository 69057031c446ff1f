// Puts versions in release order, so that 1.9.0 < 1.10.0rc1 < 1.10.0 < 1.10.0.post1.

const natural = new Intl.Collator("en", { numeric: true });

/** @param {string} version */
function parts(version) {
  const [, release = "", suffix = ""] = /^([\d.]*\d)?(.*)$/.exec(version) ?? [];
  const stage = suffix === "" ? 2 : suffix.includes("post") ? 3 : /^\W?dev/.test(suffix) ? 0 : 1;
  return { release, stage, suffix };
}

/** @param {string} first @param {string} second */
export function byRelease(first, second) {
  const [a, b] = [parts(first), parts(second)];
  return (
    natural.compare(a.release, b.release) ||
    a.stage - b.stage ||
    natural.compare(a.suffix, b.suffix)
  );
}
