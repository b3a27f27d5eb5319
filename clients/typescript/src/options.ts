// What calls take.
import type { JsonObject, Revision } from "./models.js";

/** A file's bytes. A string is stored as UTF-8. */
export type Content = string | Uint8Array;

/** For `write` and `append`. */
export interface WriteOptions {
  /** It fails unless the file has this version; 0 means absent. */
  ifVersion?: number;
  /** Kept as the file's MIME type. */
  mimeType?: string;
  /** Sets or clears the executable bit. */
  executable?: boolean;
  /** Kept with the file. */
  metadata?: JsonObject;
}

/** For `edit`. Without `all` or `occurrence`, the text must occur once. */
export interface EditOptions {
  /** Replaces every match. */
  all?: boolean;
  /** Replaces only this match, counted from 1. */
  occurrence?: number;
  /** The file's encoding, such as `shift_jis`, in place of the detected one. */
  encoding?: string;
  /** It fails unless the file has this version. */
  ifVersion?: number;
}

/** For `grep`. */
export interface GrepOptions {
  /** The file or directory to search. */
  path?: string;
  /** Only files that match this. */
  glob?: string;
  /** The pattern is plain text. */
  literal?: boolean;
  /** Upper and lower case match each other. */
  ignoreCase?: boolean;
  /** How many lines to give around each match. */
  context?: number;
  /** How many matches to give; 1,000 by default. */
  limit?: number;
  /** How many matches to pass over first. */
  offset?: number;
  /** Gives only each file's first match. */
  filesOnly?: boolean;
  /** Longer lines are clipped. */
  maxLineChars?: number;
}

/** For `log`, `turns` and `mbox`. */
export interface LogOptions {
  /** Only records that changed this file or directory. */
  path?: string;
  /** Only this actor's records. */
  actor?: string;
  /** Only this turn's records. */
  turn?: string;
  /** Only records with a lower number. */
  before?: number;
  /** Only records from this RFC 3339 time on. */
  since?: string;
  /** Only records before this RFC 3339 time. */
  until?: string;
  /** How many to give; all by default. */
  limit?: number;
}

/** Which part of a change `diff` and `show` give. */
export interface DiffFilter {
  /** Only this file or directory, or these. */
  path?: string | readonly string[];
  /** Paths or globs to leave out. */
  exclude?: readonly string[];
  /** How many unchanged lines to give around each change; 3 by default. */
  context?: number;
}

/** For `diff`. */
export interface DiffOptions extends DiffFilter {
  /** The older state; by default, the one before the last step. */
  from?: Revision;
  /** The newer state; by default, the present. */
  to?: Revision;
  /** Only what this turn changed. `last` is the newest turn. */
  turn?: string;
  /** Only what this actor changed. */
  actor?: string;
  /** Compares from this namespace's files, to which `from` then refers. */
  against?: string;
}

/** For `show`. By default it gives the last step that changed files. */
export interface ShowOptions extends DiffFilter {
  /** This one step. */
  revision?: Revision;
  /** Every step of this turn. `last` is the newest turn. */
  ofTurn?: string;
  /** Every step by this actor. */
  ofActor?: string;
}

/** For `watch`. */
export interface WatchOptions {
  /** Only records that change this file or directory. */
  path?: string;
  /** The `cursor` of an earlier watch, to go on from there. */
  cursor?: string;
  /** Closes the watch. */
  signal?: AbortSignal;
}

/** For `exec`. */
export interface ExecOptions {
  /** A directory of the workspace; by default its root. */
  cwd?: string;
  /** Variables to set. */
  env?: Record<string, string>;
  /** What the command reads. */
  stdin?: string;
  /** The default is 2 minutes. */
  timeoutMs?: number;
  /** Ends the command, and rejects the call. */
  signal?: AbortSignal;
}

/** Which tools are offered, and under what names. An agent's token may set none of these. */
export interface ToolOptions {
  /** The set of tools. */
  profile?: string;
  /** Goes into each name. */
  prefix?: string;
  /** Opt-in tools, such as `undo`. */
  enable?: readonly string[];
}

/** Which step an undo or a redo reverses. */
export interface UndoOptions {
  /** Only the last change to this file, or inside this directory. */
  path?: string;
  /** Only this actor's. What others did later stays. */
  ofActor?: string;
}

/** Which files a revert or a merge changes, and what it does about conflicts. */
export interface MergeOptions {
  /** Only these files or directories. */
  paths?: readonly string[];
  /** Default: `refuse`. `ours` is the present file. */
  onConflict?: "refuse" | "markers" | "ours" | "theirs" | "skip";
}
