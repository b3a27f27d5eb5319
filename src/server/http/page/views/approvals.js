// Tool calls that wait for a person, in every namespace that the token reaches, and how they end.

import { get, workspace } from "../core/api.js";
import { button, empty, failure, h, note } from "../core/dom.js";
import { count, facts, name, shortPath, shortTime } from "../core/format.js";
import { part } from "../core/part.js";
import { to } from "../core/route.js";
import { may } from "../core/session.js";
import { proposedChanges } from "../parts/changes.js";
import { column } from "../parts/panes.js";

const MAX_WAITING = 50;
const MAX_SETTLED = 50;
/** After cards have moved, a click may have been meant for the one that was there before. */
const SETTLING_MS = 600;

const FAILURES = {
  limit_exceeded: "it would pass a limit or a quota",
  storage_full: "the store is full",
  conflict: "the files had changed",
  no_match: "the text to replace was gone",
  not_found: "a file was gone",
  permission_denied: "it was not allowed",
  cancelled: "it was cancelled",
};

/** By outcome id, in the order in which they were first seen. */
const calls = new Map();
let [waiting, problem, isSettling] = [null, null, false];

const keyOf = ({ namespace, id, outcome_id }) => JSON.stringify([namespace, id, outcome_id]);
const redraw = () => document.querySelector(".approvals cairn-part")?.redraw();

/** A settled card loses its diff and arguments, which a later purge could not reach. */
function settle(call) {
  if (call.isSettled) return;
  const paths = call.approval.diff.files.map(({ change }) => change.path);
  Object.assign(call, { isSettled: true, paths, error: null });
  call.approval = { ...call.approval, diff: null, arguments: null };
  isSettling = true;
  setTimeout(() => {
    isSettling = false;
    redraw();
  }, SETTLING_MS);
}

async function askOutcome(call) {
  const { namespace, outcome_id } = call.approval;
  const isOpen =
    call.outcome?.state === "running" || (call.outcome?.state ?? "unknown") === "unknown";
  // A decision can be taken up until its question expires.
  const mayChange =
    call.outcome?.state === "running" || Date.now() < new Date(call.approval.expires);
  if (!call.isSettled || !outcome_id || !isOpen || !mayChange) return;
  call.outcome = await workspace(namespace).get(`outcomes/${outcome_id}`);
}

/** Asks what is waiting, and gives the number of calls. */
export async function checkApprovals() {
  const isShown = Boolean(document.querySelector(".approvals"));
  try {
    waiting = (await get("approvals")).approvals;
    const keys = new Set(waiting.map(keyOf));
    for (const [key, call] of calls) if (!keys.has(key)) settle(call);
    const settled = [...calls].filter(([, call]) => call.isSettled);
    for (const [key] of isShown ? settled.slice(0, -MAX_SETTLED) : settled) calls.delete(key);
    for (const approval of waiting.slice(0, MAX_WAITING)) {
      if (!calls.has(keyOf(approval))) calls.set(keyOf(approval), { approval });
    }
    await Promise.all([...calls.values()].map(askOutcome));
    problem = null;
  } catch (error) {
    problem = error;
    throw error;
  } finally {
    redraw();
  }
  return waiting.length;
}

async function decide(call, approve) {
  if (call.isSending || isSettling) return;
  const { namespace, id } = call.approval;
  call.isSending = true;
  try {
    await workspace(namespace).post(`approvals/${encodeURIComponent(id)}`, { approve });
    call.decision = approve;
    settle(call);
  } catch (error) {
    if (error.kind === "not_found") settle(call);
    else call.error = error;
  }
  call.isSending = false;
  redraw();
  document
    .querySelector(`article[data-key="${CSS.escape(keyOf(call.approval))}"]`)
    ?.focus({ preventScroll: true });
}

/** The class of the tag, and its words. */
function verdict({ outcome, decision }) {
  const cause = FAILURES[outcome?.kind] ?? outcome?.kind?.replaceAll("_", " ");
  const known = {
    done: ["added", "Approved and carried out"],
    refused: ["deleted", "Refused"],
    running: ["moved", "Approved, and not finished yet"],
    failed: ["deleted", `Approved, but it failed: ${cause}`],
    asked_again: ["moved", "Approved, but not carried out: it asks again"],
    interrupted: ["moved", "Approved, but the agent left before it ended; see the timeline"],
  }[outcome?.state];
  if (known) return known;
  if (decision === undefined) return ["gone", "No longer waiting"];
  return decision ? ["moved", "Approved, but no agent has taken it up"] : ["deleted", "Refused"];
}

function controls(call) {
  if (call.isSettled) {
    const [kind, words] = verdict(call);
    return h(`span.tag.verdict.${kind}`, null, words);
  }
  const attributes = { "aria-disabled": isSettling };
  return (
    may("approve") && [
      button("Refuse", () => decide(call, false), attributes),
      button("Approve", () => decide(call, true), { ...attributes, class: "primary" }),
    ]
  );
}

function request(key, { namespace, reasons, diff, arguments: given }) {
  const hasDiff = diff.files.length > 0;
  const text = h("pre", null, JSON.stringify(given, null, 2));
  return [
    reasons.map((reason) => h("p.reason", null, `Needs approval: ${reason}.`)),
    hasDiff && proposedChanges(workspace(namespace), key, diff),
    h("details", { open: !hasDiff }, h("summary", null, "Arguments"), h("div.card", null, text)),
  ];
}

function card([key, call]) {
  const { approval, isSettled, paths } = call;
  const { namespace, tool, actor, turn } = approval;
  const heading = h(
    "div.grow",
    null,
    h(
      "h2",
      null,
      name(actor ?? "An agent"),
      isSettled ? " asked to run " : " asks to run ",
      h("span.subject", null, tool),
    ),
    facts(
      ["in ", h("a", { href: to("timeline", { ns: namespace }) }, name(namespace))],
      turn && ["turn ", name(turn)],
      paths?.length > 0 && (paths.length > 1 ? count(paths.length, "file") : shortPath(paths[0])),
      !isSettled && ["expires ", shortTime(approval.expires)],
    ),
  );
  return h(
    "article.approval",
    { key, tabindex: -1, "data-item": "" },
    h("div.bar", null, heading, h("div.bar", { "aria-live": "polite" }, controls(call))),
    call.error && failure(call.error),
    !isSettled && request(key, approval),
  );
}

export function approvalsView() {
  const draw = () => [
    problem && failure(problem),
    [...calls].map(card),
    waiting?.length > MAX_WAITING &&
      note(`${count(waiting.length - MAX_WAITING, "more call")} will appear as these are decided.`),
    waiting &&
      !calls.size &&
      empty("Nothing is waiting", "Tool calls that need your approval appear here."),
  ];
  return column("full", h("div.approvals", null, part("approvals", { load: () => null, draw })));
}
