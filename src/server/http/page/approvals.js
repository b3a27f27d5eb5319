// Tool calls that wait for a person, in every namespace that the token reaches.

import { get, workspace } from "./api.js";
import { diffView } from "./diff.js";
import { button, empty, failure, fill, h } from "./dom.js";
import { name, shortTime } from "./format.js";
import { sleep } from "./live.js";
import { to } from "./route.js";
import { canChange } from "./session.js";

const POLL_MS = 2000;
const MAX_CARDS = 50;

let latest = null;

/** Polls for ever, and tells `changed` how many calls wait. */
export async function watchApprovals(changed) {
  for (;;) {
    latest = await get("approvals").catch((error) => ({ ...latest, error }));
    changed(latest.approvals?.length ?? 0);
    await sleep(POLL_MS);
  }
}

function card(approval) {
  const { id, namespace, tool, actor, turn, reasons, diff } = approval;
  const files = workspace(namespace);
  const problem = h("div");
  const decision = h("div.bar", { tabindex: -1 });
  let decided = false;
  const settle = (kind, text) => fill(decision, h(`span.tag.${kind}`, { role: "status" }, text));

  async function decide(approve) {
    if (decided) return;
    decided = true;
    try {
      await files.post(`approvals/${encodeURIComponent(id)}`, { approve });
      settle(approve ? "added" : "deleted", approve ? "Approved" : "Refused");
      fill(problem);
      decision.focus();
    } catch (error) {
      decided = false;
      fill(problem, failure(error));
    }
  }

  if (canChange()) {
    const approve = button("Approve", () => decide(true), { class: "primary" });
    fill(
      decision,
      button("Refuse", () => decide(false)),
      approve,
    );
  }
  const facts = [
    ["in ", h("a", { href: to("timeline", { ns: namespace }) }, name(namespace))],
    turn && ["turn ", name(turn)],
    ["expires ", shortTime(approval.expires)],
  ].filter(Boolean);
  const heading = h(
    "div.grow",
    null,
    h("h2", null, name(actor ?? "An agent"), " asks to run ", h("span.subject", null, tool)),
    h(
      "p.facts",
      null,
      facts.map((fact) => h("span", null, fact)),
    ),
  );
  const hasDiff = diff.files.length > 0;
  const node = h(
    "article.approval",
    { tabindex: -1, "data-item": "" },
    h("div.bar", null, heading, decision),
    problem,
    reasons.map((reason) => h("p.reason", null, `Needs approval: ${reason}.`)),
    hasDiff && diffView(diff, { files, to: null }),
    h(
      "details.card",
      { open: !hasDiff },
      h("summary", null, "Arguments"),
      h("pre", null, JSON.stringify(approval.arguments, null, 2)),
    ),
  );
  return { node, withdraw: () => decided || settle("gone", "No longer waiting") };
}

export function approvalsView() {
  const status = h("div");
  const list = h("div");
  // A settled card keeps its place, so that another call's button never slides under the pointer.
  const cards = new Map();

  function update() {
    status.setAttribute("aria-busy", latest === null);
    if (!latest) return;
    const { approvals = [], error } = latest;
    const waiting = new Set(approvals.map(({ id }) => id));
    for (const [id, { withdraw }] of cards) if (!waiting.has(id)) withdraw();
    for (const approval of approvals.slice(0, MAX_CARDS)) {
      if (cards.has(approval.id)) continue;
      cards.set(approval.id, card(approval));
      list.append(cards.get(approval.id).node);
    }
    const idle = empty("Nothing is waiting", "Tool calls that need your approval appear here.");
    fill(status, error ? failure(error) : !cards.size && idle);
  }

  const node = h("div.page", null, h("h1", null, "Approvals"), status, list);
  return { node, update, polled: update };
}
