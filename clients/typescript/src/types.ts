/** A record's number or a checkpoint's name. */
export type Revision = number | string;
/** A string is stored as UTF-8. */
export type Content = string | Uint8Array;
export type JsonObject = { [key: string]: unknown };

/** Times, here and elsewhere, are RFC 3339 strings. */
export interface FileInfo {
  path: string;
  kind: "file" | "directory" | "symlink";
  size: number;
  hash: string | null;
  /** The record that last changed it, which `ifVersion` takes. */
  version: number;
  /** Counts the file's own changes from 1. */
  revision: number;
  executable: boolean;
  mimeType: string | null;
  metadata: JsonObject | null;
  created: string;
  modified: string;
}

export interface FileStat extends FileInfo {
  /** Where a symlink points. */
  target: string | null;
  /** The MIME type that was set, or else the one that the name suggests. */
  contentType: string | null;
}

export interface Lines {
  text: string;
  totalLines: number;
  file: FileInfo;
}

export interface Change {
  path: string;
  before: FileInfo | null;
  after: FileInfo | null;
  movedFrom: string | null;
  movedTo: string | null;
}

/** One step of history. */
export interface HistoryRecord {
  seq: number;
  time: string;
  op: string;
  actor: string | null;
  turn: string | null;
  changes: Change[];
  changesOmitted: number;
  /** The record that an undo or redo reversed, or that a restore went to. */
  of: number | null;
  name: string | null;
}

/** The result of a change. */
export interface Step {
  /** `null` if nothing changed. */
  record: HistoryRecord | null;
  file: FileInfo | null;
  replacements: number;
  /** An earlier attempt made the change, and its answer was lost. */
  replayed: boolean;
}

export interface Hunk {
  fromStart: number;
  fromLines: number;
  toStart: number;
  toLines: number;
  lines: { kind: "context" | "add" | "remove"; text: string; ending: string }[];
}

export interface FileDiff {
  change: Change;
  binary: boolean;
  tooLarge: boolean;
  added: number;
  removed: number;
  truncated: boolean;
  hunks: Hunk[];
}

export interface Checkpoint {
  name: string;
  seq: number;
  time: string;
  path: string;
  files: number;
  bytes: number;
}

export interface Usage {
  version: number;
  files: number;
  bytes: number;
  records: number;
}

export interface Edit {
  find: string;
  replace: string;
  /** Replaces every match. Without this or `occurrence`, there must be exactly one. */
  all?: boolean;
  occurrence?: number;
}

export interface WriteOptions {
  /** Fails with a conflict unless the file has this version; 0 means that it is absent. */
  ifVersion?: number;
  mimeType?: string;
  executable?: boolean;
  metadata?: JsonObject;
}

export interface GrepOptions {
  path?: string;
  glob?: string;
  literal?: boolean;
  ignoreCase?: boolean;
  context?: number;
  limit?: number;
  skip?: number;
  filesOnly?: boolean;
  maxLineChars?: number;
}

export interface GrepMatch {
  path: string;
  line: number;
  text: string;
  clipped: boolean;
  columns: number[];
  before: string[];
  after: string[];
}

export interface GrepResult {
  matches: GrepMatch[];
  truncated: boolean;
}

export interface SearchHit {
  path: string;
  score: number;
  firstLine: number;
  lastLine: number;
  snippet: string;
}

export interface LogOptions {
  path?: string;
  /** 100 by default; `Infinity` gives all. */
  limit?: number;
  /** Only records with a lower number. */
  before?: number;
  actor?: string;
  turn?: string;
  since?: string;
  until?: string;
}

export interface WatchOptions {
  path?: string;
  /** The `cursor` of an earlier watch, to go on from there. */
  cursor?: string;
  signal?: AbortSignal;
}

export interface ExecOptions {
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface ExecResult {
  exitCode: number | null;
  signal: number | null;
  stdout: string;
  stderr: string;
  truncated: boolean;
  timedOut: boolean;
  remarks: string[];
  record: HistoryRecord | null;
  /** An earlier attempt ran the command, and its output was lost. */
  replayed: boolean;
}

/** Which tools are offered, and under what names. An agent's token may set none of these. */
export interface ToolOptions {
  profile?: string;
  prefix?: string;
  /** Optional groups of tools, such as `exec`. */
  enable?: readonly string[];
}

export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: JsonObject;
}

export interface ToolResult {
  /** What the model should read. */
  text: string;
  structured: unknown;
  image: { mimeType: string; base64: string } | null;
  replayed: boolean;
}
