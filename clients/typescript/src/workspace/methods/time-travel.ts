import { failure } from "../../http/failure.js";
import type { Arguments } from "../../http/request.js";
import type * as t from "../../models.js";
import type * as o from "../../options.js";
import { HistoryMethods } from "./history.js";

/** `ifChange` is a parameter, and the other options are fields. */
function confirmable<T extends { ifChange?: string }>({ ifChange, ...body }: T): Arguments {
  return { query: { ifChange }, body };
}

/** A bare path would otherwise read as no options, and take back the whole step. */
function undoArguments(options: o.UndoOptions = {}): Arguments {
  if (typeof options !== "object") throw failure("invalid_input", "give the path as `{ path }`");
  return confirmable({ ...options });
}

/** The methods of a workspace that take work back, or discard history. */
export class TimeTravelMethods extends HistoryMethods {
  /** Takes back the last step, the last change to one path, or one actor's last step. */
  async undo(options?: o.UndoOptions): Promise<t.Step> {
    return this.handle.call("undo", undoArguments(options));
  }

  /** Takes back the last undo: of everything, of one path or by one actor. */
  async redo(options?: o.UndoOptions): Promise<t.Step> {
    return this.handle.call("redo", undoArguments(options));
  }

  /** Takes back some steps, or one `hunk` of their diff, and keeps the ones after them. */
  revert(
    selection: { records: readonly number[] } | { ofTurn: string; ofActor?: string } | { ofActor: string },
    options?: o.MergeOptions & o.TakeBackOptions & { hunk?: o.HunkOfFile },
  ): Promise<t.Step> {
    return this.handle.call("revert", confirmable({ ...options, ...selection }));
  }

  /** Returns the files to where they were when a turn began. */
  rewind(turn: string, options?: o.RewindOptions): Promise<t.Rewind> {
    return this.handle.call("rewind", confirmable({ ...options, turn }));
  }

  /** Puts every file, or one path, back as it was. `follow` finds a renamed one's old name. */
  restore(to: t.Revision, options?: o.TakeBackOptions & { path?: string; follow?: boolean }): Promise<t.Step> {
    return this.handle.call("restore", confirmable({ ...options, to }));
  }

  /** Brings in the changes of the namespace `other`. */
  merge(other: string, options?: o.MergeOptions): Promise<t.Step> {
    return this.handle.call("merge", confirmable({ ...options, from: other }));
  }

  /** Names the present state, of everything or of one path. */
  checkpoint(name: string, options?: { path?: string }): Promise<t.Step> {
    return this.handle.call("checkpoint", { body: { ...options, name } });
  }

  /** Forgets a checkpoint's name. */
  deleteCheckpoint(name: string): Promise<t.Step> {
    return this.handle.call("deleteCheckpoint", { body: { name } });
  }

  /** Replaces a step's message or command line. An empty text clears it. */
  describe(seq: number, texts: { message?: string; command?: string }): Promise<t.HistoryRecord> {
    return this.handle.call("describe", { body: { ...texts, seq }, slow: true });
  }

  /** Discards the oldest records, for good. `olderThan` is an age such as `30d`. */
  prune(options: { keepLast?: number; olderThan?: string }): Promise<t.PruneReport> {
    return this.handle.call("prune", { body: { ...options }, slow: true });
  }

  /** Erases a file or directory from all history, for good. */
  purge(path: string): Promise<t.PurgeReport> {
    return this.handle.call("purge", { body: { path }, slow: true });
  }

  /** Deletes the namespace with its history. This cannot be undone, and is not retried. */
  deleteNamespace(): Promise<t.Usage> {
    return this.handle.call("deleteNamespace", { slow: true });
  }
}
