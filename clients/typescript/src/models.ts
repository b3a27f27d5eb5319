// What calls return. Any of these may gain fields. Times are RFC 3339 strings.
import type { HistoryRecord, JsonObject } from "./generated/schemas.js";

export type {
  Activities,
  Activity,
  Approval,
  Artifact,
  BlameLine,
  CallOutcome,
  Change,
  ChangedFile,
  ChangedFolder,
  Changeset,
  Checkpoint,
  Conflict,
  ConflictingStep,
  Contributor,
  Damage,
  Diff,
  DiffLine,
  DirectoryMove,
  DiskUsage,
  DocumentPage,
  Erasure,
  ExecResult,
  ExportReport,
  Failure,
  FileDiff,
  FileInfo,
  FileStat,
  FolderStatus,
  Forked,
  GcReport,
  GitState,
  GrepMatch,
  GrepResult,
  HeldContent,
  Highlights,
  HistoryRecord,
  Hunk,
  Image,
  ImportReport,
  JsonObject,
  KnownPath,
  LeftAlone,
  LineCounts,
  LineRange,
  Lines,
  Link,
  LogPosition,
  MarkdownNode,
  Names,
  NamespaceInfo,
  NamespaceSpace,
  NewToken,
  Overlap,
  Overview,
  Pinned,
  ProcessInfo,
  ProcessOutput,
  PruneReport,
  PurgeReport,
  Question,
  Rewind,
  RewoundNamespace,
  Saved,
  ScopeSettings,
  ScopeUsage,
  SearchHit,
  SearchResult,
  Settings,
  Skipped,
  Step,
  StepRange,
  StreamText,
  Table,
  TakenBack,
  TakenBackBy,
  TokenInfo,
  ToolResult,
  TrackedFolder,
  TurnSummary,
  Unpacked,
  Unreached,
  UnsavedChange,
  Usage,
  Words,
} from "./generated/schemas.js";

/** A record's number or a checkpoint's name. */
export type Revision = number | string;

/** A `Buffer` in Node, and a `Uint8Array` elsewhere. */
export type Bytes = typeof globalThis extends { Buffer: { isBuffer(value: unknown): value is infer B } }
  ? B
  : Uint8Array;

/** An agent tool, as a model is told of it. */
export interface ToolDefinition {
  /** The name that `callTool` takes. */
  name: string;
  /** What it does. */
  description: string;
  /** The JSON Schema of its arguments. */
  inputSchema: JsonObject;
}

/** Something that happened in a scope. */
export interface ScopeEvent {
  /** After `reset` the namespace must be loaded again, and after `reconnected` all of them. */
  kind: "record" | "deleted" | "reset" | "reconnected" | (string & {});
  /** Where it happened. Only `reconnected` has none. */
  namespace?: string;
  /** The step, for the kind `record`. */
  record?: HistoryRecord;
}
