// What calls take.
import type { JsonObject, Question, Revision, ToolResult } from "./models.js";

export type {
  DenyRules,
  Guardrails,
  HunkOfFile,
  Policy,
  PolicyMount,
  Replacement,
  SandboxLimits,
  SettingsChange,
  ToolPolicy,
} from "./generated/schemas.js";

/** A file's bytes. A string is stored as UTF-8. */
export type Content = string | Uint8Array;

/** Content in any form that is held whole. A `File` is a `Blob`. */
export type FileContent = Content | ArrayBuffer | Blob;

/** Content that arrives in pieces. It is sent once, with no retry. */
export type StreamedContent = AsyncIterable<Content> | ReadableStream<Uint8Array>;

/** For `read` and `readStream`. */
export interface ReadOptions {
  /** The byte to start at. */
  offset?: number;
  /** How many bytes to give at most. */
  length?: number;
  /** Gives the content that the file had when it was last finalised. */
  final?: boolean;
}

/** Which part of a sorted list to give. By default, all of it. */
export interface PageOptions {
  /** How many to give at most. */
  limit?: number;
  /** Starts after this path or name. */
  after?: string;
}

/** Which part of a numbered list to give. */
export interface RangeOptions {
  /** How many to pass over first. */
  offset?: number;
  /** How many to give at most. */
  limit?: number;
}

/** For `list`. */
export interface ListOptions extends PageOptions {
  /** Also what lies deeper. */
  recursive?: boolean;
  /** Also the files that a folder's ignore rules cover. */
  ignored?: boolean;
}

/** For `glob`. */
export interface GlobOptions extends PageOptions {
  /** The directory to look in. */
  path?: string;
  /** A pattern without `/` matches only directly in that directory. */
  anchored?: boolean;
  /** Also the files that a folder's ignore rules cover. */
  ignored?: boolean;
}

/** For `search`. */
export interface SearchOptions {
  /** The directory to search. */
  path?: string;
  /** Only files that match this. */
  glob?: string;
  /** How many files to give; 10 by default. */
  limit?: number;
  /** By default `hybrid` if the server has embeddings, and otherwise `bm25`. */
  mode?: "bm25" | "vector" | "hybrid";
  /** How much of each file's text to give as `content`. */
  contentBytes?: number;
}

/** For `artifacts`. */
export interface ArtifactOptions extends PageOptions {
  /** Only this file, or those in this directory. */
  path?: string;
  /** Only drafts, or only final ones. */
  status?: "draft" | "final";
  /** Only this kind. */
  kind?: string;
}

/** For `write` and `append`. */
export interface WriteOptions {
  /** It fails unless the file has this version; 0 means absent. */
  ifVersion?: number;
  /** Kept as the file's MIME type. For `write`, the default is a `Blob`'s own. */
  mimeType?: string;
  /** Sets or clears the executable bit. */
  executable?: boolean;
  /** Kept with the file. */
  metadata?: JsonObject;
  /** Marks the file as an artifact of this kind, such as `report`. */
  artifactKind?: string;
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
  /** Also the files that a folder's ignore rules cover. */
  ignored?: boolean;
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
export interface DiffFilter extends PageOptions {
  /** Only this file or directory, or these. */
  path?: string | readonly string[];
  /** Paths or globs to leave out. */
  exclude?: readonly string[];
  /** How many unchanged lines to give around each change; 3 by default. */
  context?: number;
  /** Also the files that a folder's ignore rules cover. */
  ignored?: boolean;
}

/** Which two states `diff` and `changes` compare. */
export interface Comparison {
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
  /** Only what the steps with these numbers changed. */
  records?: readonly number[];
}

/** For `diff`. */
export interface DiffOptions extends Comparison, DiffFilter {
  /** Where each file's lines start: the `nextRow` of a file that was cut. */
  firstRow?: number;
  /** The most lines for each file; 5,000 by default. */
  maxLines?: number;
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

/** For `spawn`. */
export interface SpawnOptions extends Pick<ExecOptions, "cwd" | "env"> {
  /** By default it has no limit but the sandbox's. */
  timeoutMs?: number;
}

/** For `readProcess`. */
export interface ReadProcessOptions {
  /** The `next` of the last answer's `stdout`. */
  stdoutFrom?: number;
  /** The `next` of the last answer's `stderr`. */
  stderrFrom?: number;
  /** How long to wait, up to a minute. By default it answers at once. */
  waitMs?: number;
  /** What to wait for. The default is `output`, which an exit ends too. */
  until?: "output" | "exit";
  /** Ends the wait, and rejects the call. */
  signal?: AbortSignal;
}

/** Decides on a call that needs approval. Only `true` lets it go ahead. */
export type Approver = (question: Question) => boolean | Promise<boolean>;

/** A model's call of a tool. */
export interface ToolCall {
  /** Where it is made. Middleware cannot move it. */
  readonly namespace: string;
  /** The tool's generated name. */
  name: string;
  /** What the model gave. */
  arguments: unknown;
}

/** Runs around a tool call. It may change the call or its result, or answer without calling `next`. */
export type Middleware = (call: ToolCall, next: (call: ToolCall) => Promise<ToolResult>) => Promise<ToolResult>;

/** The formats of an archive. */
export type ArchiveFormat = "zip" | "tar.gz";

/** A number of seconds from now, an age such as `15m`, or a time in RFC 3339. */
export type Expiry = number | string;

/** For `createToken`. A token is never wider or longer-lived than the one that makes it. */
export interface TokenOptions {
  /** The actor of its changes, unless a request names another. */
  name?: string;
  /** By default it ends when its maker does. */
  expires?: Expiry;
  /** By default it has its maker's. */
  rights?: readonly ("read" | "write" | "history" | "destroy" | "exec" | "approve")[];
  /** The same as `rights: ["read"]`. */
  readOnly?: boolean;
  /** It reaches only the tools. */
  agent?: boolean;
  /** It acts only under its name. */
  bound?: boolean;
  /** It may manage tokens, settings and erasures in turn. */
  admin?: boolean;
}

/** What every step that takes work back accepts. */
export interface TakeBackOptions {
  /** It fails unless the change is still the one whose dry run gave this `changeId`. */
  ifChange?: string;
  /** In a tracked folder, goes ahead across a change of git branch, or back past the first save. */
  force?: boolean;
}

/** For `rewind`. */
export interface RewindOptions extends TakeBackOptions, Pick<MergeOptions, "onConflict"> {
  /** Other namespaces in which these turns are taken back too, such as the user's memory. */
  also?: readonly string[];
  /** Keeps the later steps that belong to no turn. */
  keepUploads?: boolean;
  /** Keeps this actor's later steps. */
  keepActor?: string;
}

/** Which step an undo or a redo reverses. */
export interface UndoOptions extends TakeBackOptions {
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
  /** It fails unless the change is still the one whose dry run gave this `changeId`. */
  ifChange?: string;
}
