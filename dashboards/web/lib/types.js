// The shapes of the API's answers, and of what the pages make of them.

/** @import { Child } from "./dom.js" */
/** @import { Source } from "./source.js" */

/**
 * @typedef {string | number | boolean | null} Value
 * @typedef {Value | unknown[]} Key One dimension's value. Null is unknown.
 * @typedef {Record<string, string[]>} Scope Filters of a figure's own, on top of the reader's.
 * @typedef {Record<string, Key | undefined>} Filters One value for each of some dimensions.
 * @typedef {{[name: string]: any}} Json
 */

/**
 * @typedef {object} Totals
 * @property {number} sessions
 * @property {number} deployments
 * @property {number} sessionsWithUsage
 * @property {number | null} requests
 * @property {number | null} errors
 * @property {number} sessionsWithErrors
 * @property {number | null} promptTokens
 * @property {number | null} generatedTokens
 * @property {number | null} reusedTokens
 * @property {number} saturatedSessions
 * @property {number} starts
 * @property {number} startupFailures
 * @property {number} failedExits
 * @property {Record<Measure, number>} unobserved Sessions that cannot see all of each measure.
 * @property {{coarse: number, inventory: number}} heldBack Sessions at each level below full.
 *
 * @typedef {"requests" | "errors" | "cancellations" | "tokens" | "reusedTokens"} Measure
 *
 * @typedef {object} State
 * @property {number} live
 * @property {number} reportingNow
 * @property {number} silent
 * @property {number} exited
 * @property {number} unfinishedStarts
 * @property {number | null} peakQueuedRequests
 * @property {number | null} peakActiveRequests
 *
 * @typedef {Totals & State & {elapsedDays: number | null, partial: boolean}} Summary
 * @typedef {Totals & State & {key: Key[]}} BreakdownRow
 * @typedef {Totals & {day: string, key: Key[], gapRequests: number | null}} SeriesRow
 * @typedef {{key: Key[], label: string, count: number, sessions: number, day: string}} UsageRow
 * @typedef {{le: number | null, count: number}} Bin
 */

/**
 * @typedef {Record<"p50" | "p95" | "p99", number>} Floors
 *
 * @typedef {object} LatencyRow
 * @property {Key[]} key
 * @property {number} count
 * @property {number} p50
 * @property {number} p95
 * @property {number} p99
 * @property {Floors | null} atLeast Set if the percentiles are only upper bounds.
 * @property {number} sessionsWithBins
 * @property {Bin[]} bins
 *
 * @typedef {{rows: LatencyRow[], sessionsWithBins: number, sessionsWithoutBins: number}} Latency
 */

/**
 * @typedef {object} Dimension
 * @property {string} name
 * @property {string} group
 * @property {string} description
 * @property {Value[]} values
 * @property {string[]} products Those whose manifests list a setting or a metric.
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} product
 * @property {"counter" | "histogram" | "peak" | "choice"} kind
 * @property {string} description
 * @property {string[]} values
 * @property {string | null} expires
 *
 * @typedef {{fields: Json[], dimensions: Dimension[], metrics: Metric[]}} Fields
 */

/**
 * @typedef {object} Session
 * @property {string} sessionId
 * @property {string} product
 * @property {string | null} version
 * @property {string} runtimeKind
 * @property {string} status
 * @property {"full" | "coarse" | "inventory"} level
 * @property {string | null} source
 * @property {Record<string, string>} labels
 * @property {Json} hardware
 * @property {Json} metrics
 * @property {string} firstSeen
 * @property {string} lastSeen
 * @property {number | null} sessionDurationSec
 * @property {string | null} disaggRole
 * @property {string | null} deployment
 * @property {Json | null} system
 * @property {Json | null} llm
 * @property {Json | null} visualGen
 * @property {Json | null} exit
 *
 * @typedef {{day: string, requests: number | null, errors: number | null, spansGap: boolean}} SessionDay
 * @typedef {{days: SessionDay[], bins: Record<string, Bin[]>}} History
 */

/**
 * @typedef {{label: string, kind?: "count" | "share" | "duration"}} Column
 * @typedef {{columns: Column[], rows: Value[][], links?: (string | undefined)[]}} Table
 *
 * @typedef {object} Figure
 * @property {Child} body
 * @property {string} [note] What was counted, and out of what.
 * @property {Table} [table] Every value exactly, with nothing folded into "others".
 *
 * @typedef {object} Derivation
 * @property {string} caption
 * @property {string[]} urls
 * @property {string} jq A program over the array of their answers.
 *
 * @typedef {(source: Source) => Promise<Figure>} Loader
 */

export {};
