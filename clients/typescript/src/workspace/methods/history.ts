import { collect } from "../../http/pages.js";
import type * as t from "../../models.js";
import type * as o from "../../options.js";
import { Watch } from "../watch.js";
import { ChangingMethods } from "./changing.js";

const PAGE = 100;
const BLAME_PAGE = 10_000;

/** The server takes one path as `path`, and a list as `paths`. */
function diffQuery({ path, ...rest }: Pick<o.DiffFilter, "path">): object {
  return { ...rest, [typeof path === "string" ? "path" : "paths"]: path };
}

function pageOf({ files, truncated }: t.Diff): [t.FileDiff[], string | undefined] {
  return [files, truncated ? files.at(-1)?.change.path : undefined];
}

/** Other steps may be made between two pages, and must not change what is shown. */
function pinned(options: o.ShowOptions, newest: t.HistoryRecord | undefined): o.ShowOptions {
  if (newest && options.ofTurn === undefined && options.ofActor === undefined)
    return { ...options, revision: newest.seq };
  if (newest?.turn && options.ofTurn === "last" && newest.turn !== "last") {
    return { ...options, ofTurn: newest.turn, ofActor: newest.actor ?? undefined };
  }
  return options;
}

/** The methods of a workspace that read its history. */
export class HistoryMethods extends ChangingMethods {
  /** Records, newest first. Each lists up to `maxChanges` changes, 100 by default. */
  async log({ limit = Infinity, before, ...filter }: o.LogOptions & { maxChanges?: number } = {}): Promise<
    t.HistoryRecord[]
  > {
    const all: t.HistoryRecord[] = [];
    while (all.length < limit) {
      const page = { limit: Math.min(limit - all.length, PAGE), before: all.at(-1)?.seq ?? before };
      const { records } = await this.handle.call("log", { query: { ...filter, ...page } });
      if (records.length === 0) break;
      all.push(...records);
    }
    return all;
  }

  /** Every record that changed a path, newest first. */
  history(path: string): Promise<t.HistoryRecord[]> {
    return this.log({ path });
  }

  /** Turns with their prompts and totals, newest first. */
  async turns({ limit = Infinity, before, ...filter }: o.LogOptions = {}): Promise<t.TurnSummary[]> {
    const all: t.TurnSummary[] = [];
    while (all.length < limit) {
      const page = { limit: Math.min(limit - all.length, PAGE), before: all.at(-1)?.seq ?? before };
      const { turns } = await this.handle.call("turns", { query: { ...filter, ...page } });
      all.push(...turns);
      if (turns.length < page.limit) break;
    }
    return all;
  }

  /** How files differ between two states; by default, over the last step. */
  diff(options: o.DiffOptions = {}): Promise<t.FileDiff[]> {
    const ask = async (page: o.PageOptions) =>
      pageOf(await this.handle.call("diff", { query: { ...diffQuery(options), ...page } }));
    return collect(options, ask, PAGE);
  }

  /** The files and totals of a diff, without its lines. */
  changes(options: o.Comparison & o.RangeOptions & Pick<o.DiffFilter, "path"> = {}): Promise<t.Overview> {
    return this.handle.call("changes", { query: diffQuery(options) });
  }

  /** A step, a turn or an actor's steps, with their net change. */
  async show({ limit = Infinity, ...options }: o.ShowOptions = {}): Promise<t.Changeset> {
    const ask = (what: o.ShowOptions, wanted: number) => {
      return this.handle.call("show", { query: { ...diffQuery(what), limit: Math.min(wanted, PAGE) } });
    };
    const shown = await ask(options, limit);
    const same = pinned(options, shown.steps.at(-1));
    while (shown.truncated && shown.files.length < limit) {
      const page = await ask({ ...same, after: shown.files.at(-1)?.change.path }, limit - shown.files.length);
      shown.files.push(...page.files);
      shown.truncated = page.truncated;
    }
    return shown;
  }

  /** Each line of a text file, with the step that wrote it. */
  async blame(path: string, { offset = 0, limit = Infinity }: o.RangeOptions = {}): Promise<t.BlameLine[]> {
    const all: t.BlameLine[] = [];
    let { handle } = this;
    while (all.length < limit) {
      const page = { offset: offset + all.length, limit: Math.min(limit - all.length, BLAME_PAGE) };
      const { lines, totalLines, at } = await handle.call("blame", { query: { path, ...page } });
      all.push(...lines);
      if (offset + all.length >= totalLines) break;
      // Later pages must be of the same version.
      handle = handle.with({ at: handle.settings.at ?? at });
    }
    return all;
  }

  /** The records that `log` would give, as patches for `git am`: one for each turn. */
  mbox(options?: o.LogOptions): Promise<t.Bytes> {
    return this.handle.bytes("mbox", { query: options });
  }

  /** Present and deleted files by a part of their paths. The most recently changed come first. */
  names(options?: o.RangeOptions & { contains?: string }): Promise<t.Names> {
    return this.handle.call("names", { query: options });
  }

  /** Where the log stands. */
  head(): Promise<t.LogPosition> {
    return this.handle.call("head");
  }

  /** Every checkpoint. */
  async checkpoints(): Promise<t.Checkpoint[]> {
    return (await this.handle.call("checkpoints")).checkpoints;
  }

  /** Resolves once the watch is in place: no later record is missed, even over a reconnection. */
  watch(options: o.WatchOptions = {}): Promise<Watch> {
    return Watch.start(this.handle, options);
  }
}
