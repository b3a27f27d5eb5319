// A namespace's source and forks, beside a comparison with the chosen one.

import { get, workspace } from "../core/api.js";
import { button, empty, h, note } from "../core/dom.js";
import { facts, name, shortPath, shortTime } from "../core/format.js";
import { offsetPager, part } from "../core/part.js";
import { route, to } from "../core/route.js";
import { merge } from "../parts/actions.js";
import { changesPart } from "../parts/changes.js";
import { panes } from "../parts/panes.js";

const FORKS_PER_PAGE = 50;

function row(other, remark) {
  const attributes = { href: to("forks", { other }), key: other, "data-item": "follow" };
  const label = h("span.grow", null, shortPath(other));
  return h(
    "a.row",
    { ...attributes, "aria-current": other === route().other },
    label,
    h("span.muted", null, remark),
  );
}

function relatives(files) {
  return part("forks", {
    live: true,
    async load({ state }) {
      const forks = get("activity", {
        fork_of: files.name,
        offset: state.cursor,
        limit: FORKS_PER_PAGE,
      });
      const first = files.get("head").then((log) => files.step(log.first, { max_changes: 0 }));
      const [found, start] = await Promise.all([forks, first]);
      return { ...found, source: start?.op === "fork" ? start.merged : null };
    },
    draw: ({ namespaces, total, source, truncated }, self) => [
      source && row(source, "source"),
      namespaces.map((fork) => row(fork.name, ["fork · ", shortTime(fork.modified)])),
      !source &&
        !total &&
        empty("No forks", "Make one with ", h("code", null, "cairn fork NAME"), "."),
      truncated && note("There are too many namespaces to look through them all."),
      offsetPager(self, "Forks", { shown: namespaces.length, total, size: FORKS_PER_PAGE }),
    ],
  });
}

function comparison(files, other) {
  return part(["comparison", other.name], {
    live: true,
    look: "fixed",
    load: () => Promise.all([files.get("head"), other.get("head")]),
    draw(logs, self) {
      // The diff that is being read stays as it is, unless a purge may have erased a part of it.
      const differs = (field) =>
        logs.some((log, side) => log[field] !== self.compared?.[side][field]);
      if (differs("generation")) self.compared = logs;
      const catchUp = () => {
        self.compared = logs;
        self.redraw();
      };
      const [from, upTo] = self.compared.map(({ head }) => head);
      const id = ["comparison", other.name, self.compared];
      return [
        h("h2.title", null, "Compared with ", h("span.subject", null, name(other.name))),
        facts(
          ["Added lines are only in ", name(other.name)],
          ["removed lines only in ", name(files.name)],
        ),
        h(
          "div.bar.actions",
          null,
          merge(files, other.name, "Merge it into this namespace"),
          merge(other, files.name, "Merge this namespace into it"),
          h("a.button", { href: to("timeline", { ns: other.name }) }, "Open its timeline"),
          differs("head") && button("Compare again", catchUp, { key: "again", class: "primary" }),
        ),
        changesPart(other, { against: files.name, from, to: upTo }, { other: files, id }),
      ];
    },
  });
}

export function forksView(files, { other }) {
  const hint = empty("Choose a fork", "See how it differs, and merge it in either direction.");
  return panes({
    list: { label: "Forks", nodes: relatives(files) },
    detail: {
      label: "Comparison",
      key: other,
      nodes: other ? comparison(files, workspace(other)) : hint,
    },
    back: other && { label: "Forks", href: to("forks") },
  });
}
