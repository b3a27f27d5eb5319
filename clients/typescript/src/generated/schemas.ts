// Generated from the server's OpenAPI document by `npm run generate`. Do not edit.

/** Any JSON object. Its keys keep their spelling. */
export type JsonObject = { [key: string]: unknown };

/** What is known of a call that waited for approval. */
export type CallOutcome =
  | {
      state: "unknown";
    }
  | {
      state: "refused";
    }
  | {
      state: "running";
    }
  | {
      state: "done";
    }
  | {
      kind: string;
      state: "failed";
    }
  | {
      state: "asked_again";
    }
  | {
      state: "interrupted";
    };
/** A part of a Markdown file. */
export type MarkdownNode =
  | {
      detail: string | null;
      kind: string;
      node: "open";
    }
  | {
      node: "close";
    }
  | {
      kind: string;
      node: "leaf";
      text: string;
    };

/** What each operation answers with. */
export interface Replies {
  activity: Activities;
  allApprovals: Approvals;
  append: Step;
  approvals: Approvals;
  artifacts: Artifacts;
  attachmentNote: AttachmentNote;
  batch: Step;
  beginTurn: Step;
  blame: Blame;
  callTool: ToolResult;
  changes: Overview;
  checkpoint: Step;
  checkpoints: Checkpoints;
  copy: Step;
  createLink: Link;
  createToken: NewToken;
  decide: unknown;
  delete: Step;
  deleteCheckpoint: Step;
  deleteNamespace: Usage;
  describe: HistoryRecord;
  diff: Diff;
  diskUsage: DiskUsage;
  document: DocumentPage;
  edit: Step;
  erase: Erasure;
  exec: ExecResult;
  exportFolder: ExportReport;
  finalize: Step;
  fork: Forked;
  gc: GcReport;
  glob: Listing;
  grep: GrepResult;
  head: LogPosition;
  highlight: Highlights;
  importFolder: ImportReport;
  index: Step;
  killProcess: ProcessInfo;
  list: Listing;
  log: Log;
  manifest: Manifest;
  markdown: Markdown;
  mcp: unknown;
  merge: Step;
  mkdir: Step;
  names: Names;
  namespace: Usage;
  namespaces: Namespaces;
  outcome: CallOutcome;
  peek: Peeked;
  processes: Processes;
  prune: PruneReport;
  purge: PurgeReport;
  readProcess: ProcessOutput;
  realPath: OnePath;
  redo: Step;
  rename: Step;
  reopen: unknown;
  replaceSettings: ScopeSettings;
  restore: Step;
  revert: Step;
  revokeToken: unknown;
  rewind: Rewind;
  save: Saved;
  scopeUsage: ScopeUsage;
  search: SearchResult;
  settings: ScopeSettings;
  show: Changeset;
  startProcess: ProcessInfo;
  stat: FileStat;
  status: FolderStatus;
  table: Table;
  text: Lines;
  token: TokenInfo;
  tokens: TokenList;
  tools: Tools;
  touch: Step;
  track: Saved;
  turns: Turns;
  undo: Step;
  untrack: TrackedFolder;
  updateSettings: ScopeSettings;
  uploadArchive: Unpacked;
  write: Step;
  writeProcess: ProcessInfo;
}

/** The namespaces that were found. */
export interface Activities {
  /** One page of them. */
  namespaces: Activity[];
  /** How many were found. */
  total: number;
  /** More than 5,000 names match, and only the first 5,000 in byte order were looked at. */
  truncated: boolean;
}

/** A namespace and its newest step. */
export interface Activity {
  /** Who made that step. */
  actor: string | null;
  /** When its newest step was made. */
  modified: string;
  /** The name of the namespace. */
  name: string;
  /** The namespace that it is a fork of. */
  source: string | null;
}

/** A tool call that waits for a person. */
export interface Approval {
  /** Who made the call. */
  actor: string | null;
  /** The model's arguments; if they are very long, a text that starts with them. */
  arguments: unknown;
  /** When it was asked. */
  created: string;
  /** What the call would change. It has no files if that cannot be known beforehand. */
  diff: Diff;
  /** When the call is refused for lack of an answer. */
  expires: string;
  /** Names it in a decision. */
  id: string;
  /** Where the call was made. */
  namespace: string;
  /** Leads to its outcome. Unlike `id`, it differs when the same call is sent again. */
  outcomeId: string;
  /** Why it needs approval. */
  reasons: string[];
  /** The tool's name. */
  tool: string;
  /** The turn that the call belongs to. */
  turn: string | null;
}

export interface Approvals {
  /** Oldest first. */
  approvals: Approval[];
}

/** What marks a file as a product of an agent's work. */
export interface Artifact {
  /** What sort of product it is, such as `report`. */
  kind: string | null;
  /** The version that was last finalised. Later edits and pruning leave it alone. */
  pinned: Pinned | null;
  /** Whether it is published. */
  status: "draft" | "final" | (string & {});
}

export interface Artifacts {
  artifacts: FileInfo[];
  /** Set if there are more. */
  cursor: string | null;
}

export interface AttachmentNote {
  /** To append to the user's turn. It is empty if there is no file to open. */
  text: string;
}

export interface Blame {
  /** The record whose state was read. Give it as `at` to get further lines of the same version. */
  at: number;
  lines: BlameLine[];
  /** How many lines the whole file has. */
  totalLines: number;
}

/** One line of a file, with the step that wrote it. */
export interface BlameLine {
  /** Who made that step. */
  actor: string | null;
  /**
   * Whether the line is older than the history, which is a fork's or was pruned. `seq` is then
   * the oldest step, and there is no actor or turn.
   */
  boundary: boolean;
  /** Its number, from 1. */
  line: number;
  /** The step that wrote it. */
  seq: number;
  /** The line without its ending. */
  text: string;
  /** When the step was made. */
  time: string;
  /** The turn that the step belongs to. */
  turn: string | null;
}

/** What one record did to one path. */
export interface Change {
  /** What it holds after; `None` if it was deleted or moved away. */
  after: FileInfo | null;
  /** What it held before; `None` if it was created. */
  before: FileInfo | null;
  /** Where `after` was moved from, in a rename. */
  movedFrom: string | null;
  /** Where `before` was moved to, in a rename. */
  movedTo: string | null;
  /** The path that changed. */
  path: string;
}

/** One file of a diff, without its lines. */
export interface ChangedFile {
  /** How many lines were added. */
  added: number;
  /** For a file whose diff comes in parts, its first part. */
  change: Change;
  /** How many lines were removed. */
  removed: number;
}

/** A folder that holds changed files. */
export interface ChangedFolder {
  /** How many files changed in it. */
  files: number;
  /** The folder's path. */
  path: string;
}

/** Some steps, with what they changed together. */
export interface Changeset {
  /** The files that differ. */
  files: FileDiff[];
  /** The steps that the turn or actor shares with others. They are not in the diff. */
  leftAlone?: LeftAlone[];
  /** Why a path is in `files` more than once. */
  overlaps: Overlap[];
  /** Oldest first. */
  steps: HistoryRecord[];
  /** How many older steps are not listed. Their changes still count. */
  stepsOmitted: number;
  /** More files differ. */
  truncated: boolean;
}

/** A named state. Pruning never discards it. */
export interface Checkpoint {
  /** The sum of their sizes. */
  bytes: number;
  /** The number of files and symlinks under `path`. */
  files: number;
  /** Its name, which stands for a [`Revision`]. */
  name: string;
  /** The file or directory that restoring it changes; `/` for the whole namespace. */
  path: string;
  /** The record that made it. */
  seq: number;
  /** When it was made. */
  time: string;
}

export interface Checkpoints {
  checkpoints: Checkpoint[];
}

/**
 * One file in conflict.
 *
 * *Ours* is the present file. *Theirs* is what the revert or the merge would make of it.
 */
export interface Conflict {
  /** How the two sides disagree. */
  kind:
    | "both_changed"
    | "both_added"
    | "deleted_by_us"
    | "deleted_by_them"
    | "both_moved"
    | "name_taken"
    | "file_and_directory"
    | "equal_names"
    | "directory_moved"
    | (string & {});
  /** The lines of the present text that are in conflict, counted from 1. Both ends are included. */
  lines: LineRange[];
  /** The other path in a conflict over a name, or where the version that gave way was put. */
  otherPath: string | null;
  /** The file's present path, or their path for a file that we do not have. */
  path: string;
  /** This namespace's steps that are in the way, newest first. */
  steps: ConflictingStep[];
}

/** A step that is in the way of a revert, a merge or an undo. */
export interface ConflictingStep {
  /** Who made it. */
  actor: string | null;
  /** Its record's number. */
  seq: number;
  /** The conversation turn that it belongs to. */
  turn: string | null;
}

/** One of several actors that were at work when a change appeared. Any of them may have made it. */
export interface Contributor {
  /** The actor's name. */
  actor: string;
  /** The turn that it was in. */
  turn: string | null;
}

/** Something in a namespace that cannot be read. */
export interface Damage {
  /** Whether the namespace's present state is affected, and not only its history. */
  current: boolean;
  /** What it is. */
  kind: "file" | "record" | "changes" | "tree" | (string & {});
  /** The namespace that it is in. */
  namespace: string;
  /** The file. For part of a list or a tree, the first path in that part, if it is known. */
  path: string | null;
  /** The file's version, or the record's number. */
  version: number;
}

/** What is refused. A path covers all that lies under it. */
export interface DenyRules {
  /** The first words of commands. */
  bash?: string[];
  /** Paths that may not be listed. */
  listDir?: string[];
  /** Paths that may not be read or searched. */
  readFile?: string[];
  /** The names of tools, with their prefix. */
  tool?: string[];
  /** Paths that may not be changed. */
  writeFile?: string[];
}

/** How two states differ, sorted by path. */
export interface Diff {
  /** The files that differ. */
  files: FileDiff[];
  /** More files differ. */
  truncated: boolean;
}

/** A line of a diff. */
export interface DiffLine {
  /** Its ending, which a last line may lack. */
  ending: string;
  /** Whether it was added, removed or kept. */
  kind: "context" | "add" | "remove" | (string & {});
  /** The line without its ending. */
  text: string;
  /** The text in pieces, where some of its words changed and others did not. */
  words?: Words[] | null;
}

/** A directory that a step moved as a whole. The step's changes still list each file. */
export interface DirectoryMove {
  /** Its path before the step. */
  from: string;
  /** Its path after the step. */
  to: string;
}

/** What [`Store::disk_usage`] returns. All sizes are bytes as stored, after compression and sharing. */
export interface DiskUsage {
  /** The search filters of a directory store. `None` unless the whole store was measured. */
  caches: number | null;
  /** What checkpoints keep beyond the present files. */
  checkpoints: number;
  /** The present files. */
  files: number;
  /** The records, and the versions that only they need. */
  history: number;
  /** What is kept beyond those, so that forks and their sources can be merged. */
  mergeBases: number;
  /** Each namespace, the largest first. Shared content counts for the first by name. */
  namespaces: NamespaceSpace[];
  /** Indexes, spare copies and tokens. `None` unless the whole store was measured. */
  overhead: number | null;
  /** The sum of all parts. */
  total: number;
  /** Content that nothing uses any more. `None` unless the whole store was measured. */
  unused: number | null;
  /** The copies on this machine in which commands run. */
  workingDirectories: number;
}

/** A part of a document's text. */
export interface DocumentPage {
  /** Whether the file starts with a byte order mark, which `text` leaves out. */
  bom: boolean;
  /** Whether a line ends in CRLF. */
  crlf: boolean;
  /** The encoding that a text was read in. */
  encoding: string | null;
  /** The version of the file that was read. */
  file: FileInfo;
  /** `text`, or the kind of document: `pdf`, `docx`, `pptx`, `xlsx`, `xlsb`, `xls` or `ods`. */
  kind: string;
  /** Set if more follows. */
  nextOffset: number | null;
  /** The byte of the whole text at which this part starts. */
  offset: number;
  /** The pages of a PDF, or the slides of a presentation. */
  pages: number | null;
  /** Whether a document has scanned pages or unknown characters. The text says where. */
  partial: boolean;
  /** In a document, lines such as `[Page 3]`, `[Slide 2]` and `[Sheet Q1]` mark its parts. */
  text: string;
  /** The bytes of the whole text. */
  total: number;
}

/** What an erasure did. */
export interface Erasure {
  /** Whether this server keeps an audit log. That names paths, and an erasure leaves it alone. */
  auditLog: boolean;
  /** The sum of their sizes. */
  bytes: number;
  /** Whether `unreached` is empty. */
  complete: boolean;
  /** Whether the store was left as it was. */
  dryRun: boolean;
  /** The files in those. */
  files: number;
  /** The namespaces that were deleted. */
  namespaces: number;
  /** The scopes and namespaces whose settings were removed. */
  settings: number;
  /** The tokens that were revoked. */
  tokens: number;
  /** What stays, each with what to do about it. */
  unreached: Unreached[];
}

/** How a command ended. */
export interface ExecResult {
  /**
   * The paths that another writer changed meanwhile, each with where the command's own version
   * was put.
   */
  conflicts: Record<string, string | null>;
  /** Null if a signal ended it, or if the answer is replayed. */
  exitCode: number | null;
  /** Its changes. Null if it made none. */
  record: HistoryRecord | null;
  /** Why none of its changes were recorded. */
  refused: Failure | null;
  /** Conflicts, refusals and what could not be recorded, for a person or a model. */
  remarks: string[];
  /** An earlier request with the same key ran it. Its output is not kept. */
  replayed: boolean;
  /** The number of the signal that ended it. */
  signal: number | null;
  /** Its error output. */
  stderr: string;
  /** Likewise for `stderr`. */
  stderrTruncated: boolean;
  /** Its output. */
  stdout: string;
  /** It was cut, at 5 MiB. */
  stdoutTruncated: boolean;
  /** It was ended for taking too long. */
  timedOut: boolean;
}

/** What an export did. The counts are of files and symlinks. */
export interface ExportReport {
  /** The size of those written. */
  bytes: number;
  /** The replaced files whose owner or group this user could not keep. */
  changedOwners?: string[];
  /** The files that were not written, because their content is damaged. */
  damaged: string[];
  /** How many were deleted from the directory. */
  deleted: number;
  /** Everything that was deleted, sorted. A directory's path ends with `/`. */
  deletedPaths: string[];
  /** What was not written or not deleted, sorted by path. */
  skipped: Skipped[];
  /** The replaced files that had other hard links. Those still hold the old content. */
  splitLinks?: string[];
  /** How many were already right, and were not touched. */
  unchanged: number;
  /** How many were created or replaced. */
  written: number;
  /** In a dry run, the files that would be written. */
  writtenPaths: string[];
}

/** Why a request failed. */
export interface Failure {
  /** The facts behind the message, for the failures that have any: an object with one key. */
  detail?: unknown;
  /** What to do next. The message ends with it. */
  hint?: string;
  /** Present if the change may have been made all the same. */
  inDoubt?: boolean;
  /** Such as `not_found` or `conflict`. More kinds may come. */
  kind: string;
  /** The cause, and what to do. */
  message: string;
  /** The files in conflict or affected, if any. */
  paths: string[];
  /** Present if the kind is `needs_approval`. */
  question?: Question;
}

/** How one path differs between two states. */
export interface FileDiff {
  /** How many lines were added. */
  added: number;
  /** The content changed, and cannot be shown as lines. */
  binary: boolean;
  /** The file in each state. */
  change: Change;
  /** The changes to the text. */
  hunks: Hunk[];
  /**
   * If it was cut: the `first_row` at which the rest starts. A row is an unchanged line, or a
   * removed line with the added one beside it, so a cut keeps both sides of a change.
   */
  nextRow?: number;
  /** How many lines were removed. */
  removed: number;
  /** That is because of its size. */
  tooLarge: boolean;
  /** If only some lines are given: how many rows there are in all. */
  totalRows?: number;
  /** It has more lines than these. */
  truncated: boolean;
}

/** The facts about one file, directory or symlink. */
export interface FileInfo {
  /** Set if the file is marked as an artifact. */
  artifact?: Artifact | null;
  /** When it was first written. */
  created: string;
  /** Counts this file's own changes, from 1. */
  edition: number;
  /** Whether the executable bit is set. */
  executable: boolean;
  /** The blake3 hash of the whole content. A directory has none. */
  hash: string | null;
  /**
   * Whether a folder's ignore rules cover it. Listings, searches and diffs leave such a file
   * out unless they are asked for it.
   */
  ignored?: boolean;
  /** Whether it is a file, a directory or a symlink. */
  kind: "file" | "directory" | "symlink" | (string & {});
  /** What the application keeps with the file. */
  metadata: JsonObject | null;
  /** The MIME type that a writer gave it. See [`FileInfo::content_type`]. */
  mimeType: string | null;
  /**
   * The permission bits that it had in a real folder, unless they are the usual ones: 0o644,
   * or 0o755 for a directory or an executable.
   */
  mode?: number;
  /** When it last changed. */
  modified: string;
  /** The path in its one spelling, such as `/notes/a.txt`. */
  path: string;
  /** The content's length in bytes. */
  size: number;
  /**
   * The number of the record that last changed it. It never repeats.
   * It is 0 for a directory that exists only through its files.
   */
  version: number;
}

/** A file, with what only a look at that one path tells. */
export interface FileStat {
  /** Set if the file is marked as an artifact. */
  artifact: Artifact | null;
  /** The MIME type that it was given, or else the one that its name suggests. */
  contentType: string | null;
  /** When it was first written. */
  created: string;
  /** Counts this file's own changes, from 1. */
  edition: number;
  /** Whether the executable bit is set. */
  executable: boolean;
  /** The blake3 hash of the whole content. A directory has none. */
  hash: string | null;
  /**
   * Whether a folder's ignore rules cover it. Listings, searches and diffs leave such a file
   * out unless they are asked for it.
   */
  ignored?: boolean;
  /** Whether it is a file, a directory or a symlink. */
  kind: "file" | "directory" | "symlink" | (string & {});
  /** What the application keeps with the file. */
  metadata: JsonObject | null;
  /** The MIME type that a writer gave it. See [`FileInfo::content_type`]. */
  mimeType: string | null;
  /**
   * The permission bits that it had in a real folder, unless they are the usual ones: 0o644,
   * or 0o755 for a directory or an executable.
   */
  mode?: number;
  /** When it last changed. */
  modified: string;
  /** The path in its one spelling, such as `/notes/a.txt`. */
  path: string;
  /** The content's length in bytes. */
  size: number;
  /** A symlink's target. */
  target: string | null;
  /**
   * The number of the record that last changed it. It never repeats.
   * It is 0 for a directory that exists only through its files.
   */
  version: number;
}

/** How a tracked folder stands. */
export interface FolderStatus {
  /** What has changed since the last save, sorted by path. */
  changes: UnsavedChange[];
  /** Where it is. */
  folder: string;
  /** The namespace that holds its history. */
  namespace: string;
  /** What is not saved, and so cannot be brought back. At most 1,000 paths are named. */
  unprotected: Skipped[];
  /** The paths at which the folder is behind its namespace, because they could not be written. */
  unwritten: string[];
  /** Whether a watcher is running for it. */
  watcher: boolean;
}

/** A fork's first step. */
export interface Forked {
  /** Set by `dry_run=true`: names the change, for `if_change`. */
  changeId?: string;
  /**
   * The conflicts that a revert or merge dealt with as its `on_conflict` said. A replayed
   * answer does not repeat them.
   */
  conflicts?: Conflict[];
  /** Set by `dry_run=true&diff=true`. */
  diff: Diff | null;
  /** The file that the change was about, as it left it. */
  file: FileInfo | null;
  /**
   * The steps that an undo passed over, or that a reverted turn or actor shares with others. A
   * replayed answer does not repeat them.
   */
  leftAlone?: LeftAlone[];
  /** Null if nothing changed. */
  record: HistoryRecord | null;
  /** How many places an edit replaced. */
  replacements: number;
  /** An earlier request with the same idempotency key made this step. */
  replayed: boolean;
  /** False if there is no such source namespace, so that the fork is empty. */
  sourceExists: boolean;
}

/** What [`Store::gc`] did, or would do. */
export interface GcReport {
  /** The blobs that are in use. */
  blobsKept: number;
  /** The blobs that nothing uses. */
  blobsRemoved: number;
  /** The blobs that are stored whole, because the version that they built on is removed. */
  blobsRewritten: number;
  /** The store's size after. A dry run does not change it. */
  bytesAfter: number;
  /** The store's size before. */
  bytesBefore: number;
  /** The stored size of those. */
  bytesRemoved: number;
  /** The files that are in use and cannot be read. What is left of them stays. */
  damage: Damage[];
  /** Whether the store was left as it was. */
  dryRun: boolean;
  /** What no history uses any more, and stays only because a running process still reads it. */
  held: HeldContent[];
}

/** Where git stood when a folder was saved. */
export interface GitState {
  /** The branch, such as `main`. A detached `HEAD` has none. */
  branch: string | null;
  /** The commit at `HEAD`, in hex. A new repository has none. */
  commit: string | null;
  /** What git did since the save before. Of several things, the newest that is not a commit. */
  operation:
    | (
        | "commit"
        | "checkout"
        | "merge"
        | "pull"
        | "rebase"
        | "reset"
        | "stash"
        | "cherry-pick"
        | "revert"
        | "other"
        | (string & {})
      )
    | null;
  /** The branch that was left since the save before. */
  previousBranch: string | null;
}

/** One matching line. */
export interface GrepMatch {
  /** The lines after it, matching or not. */
  after: string[];
  /** The lines before it, matching or not. */
  before: string[];
  /** Whether `text` is only a part of the line. */
  clipped: boolean;
  /** Where each of the first 1,000 occurrences starts in the whole line, in UTF-16 units from 1. */
  columns: number[];
  /** Its number, from 1. */
  line: number;
  /** In a document, where the line is: `page 3`, `slide 2` or `sheet Q1`. */
  location?: string;
  /** The file that holds it. */
  path: string;
  /** The line without its ending. */
  text: string;
}

/** The lines that a grep found. */
export interface GrepResult {
  /** The files that were passed over because they are damaged. They may hold more matches. */
  damaged?: string[];
  /** How many PDF and Office files were passed over, because they were not asked for. */
  documentsSkipped?: number;
  /** Sorted by path, then by line. */
  matches: GrepMatch[];
  /** Whether more lines match than the limit let through. */
  truncated: boolean;
  /** The documents whose text could not all be read, such as scans and files with a password. */
  unreadable?: string[];
}

/** Rules that every change must pass. */
export interface Guardrails {
  /** A change at or under one of these paths needs approval. */
  approvalUnder?: string[];
  /** An artifact must be of one of these kinds. */
  artifactKinds?: string[];
  /** A file's name must match one of these globs. */
  fileNames?: string[];
  /** A file's type must match one of these, such as `text/*`. */
  mimeTypes?: string[];
  /** No file may be left with binary content. */
  noBinary?: boolean;
}

/**
 * Content that only a running process keeps: through a snapshot, a reader, a command or a write
 * in progress. A collection removes it once every process that holds it has let go.
 */
export interface HeldContent {
  /** How many blobs it holds. Another process may hold the same ones. */
  blobs: number;
  /** Their stored size. */
  bytes: number;
  /** The machine that it runs on, for a store in PostgreSQL. */
  host: string | null;
  /** The namespace that it reads; `None` for a write in progress. */
  namespace: string | null;
  /** The process's id. */
  process: number;
}

/** A file's syntax colours. */
export interface Highlights {
  /** The content that was read. */
  hash: string | null;
  /**
   * Each line's pieces, each as `[length in UTF-16 units, kind]`. It ends early in a large
   * file, and is empty for an unknown language.
   */
  lines: unknown[][][];
}

/** One atomic step in a namespace's log. */
export interface HistoryRecord {
  /** Who made it. */
  actor: string | null;
  /** What it changed, by path. */
  changes: Change[];
  /** How many more changes it made. `log` and `diff` give them. */
  changesOmitted: number;
  /** The command line that made its changes. */
  command?: string | null;
  /** That command's exit status. */
  exitCode?: number | null;
  /** It is the save with which a folder's tracking began. */
  firstSave?: boolean;
  /** Where git stood, if it saved a folder in a git work tree. */
  git?: GitState;
  /** The namespace that it merged. On a fork's first record, the fork's source. */
  merged?: string | null;
  /** Why it was made. On a turn's first step, the turn's prompt. */
  message?: string | null;
  /** The directories that it moved as a whole. */
  moves?: DirectoryMove[];
  /** A checkpoint's name, or the turn that was rewound. */
  name: string | null;
  /** The record that an undo or redo reversed, or that a restore returned to. */
  of: number | null;
  /** Such as `write`, `edit` or `undo`. More kinds may come. */
  op: string;
  /** Its number, from 1. */
  seq: number;
  /** The actors that may have made its changes, if several were at work at once. */
  sharedBy?: Contributor[];
  /** Set if a later step has taken it back. Only `log` and `show` look for that. */
  takenBackBy?: TakenBackBy | null;
  /** When it was committed. */
  time: string;
  /** The earlier steps that it took back. */
  tookBack?: TakenBack | null;
  /** The turn that it belongs to. */
  turn: string | null;
}

/** The starts are those of the lines that are given. The lengths are always the whole hunk's. */
export interface Hunk {
  /** How many lines of the older text it covers. */
  fromLines: number;
  /** Its first line in the older text, from 1. */
  fromStart: number;
  /** In the order of a unified diff. */
  lines: DiffLine[];
  /** How many lines of the newer text it covers. */
  toLines: number;
  /** Its first line in the newer text, from 1. */
  toStart: number;
}

/** A file's path in a diff, and the four numbers of one of its hunks. */
export interface HunkOfFile {
  /** How many lines of the older text it covers. */
  fromLines: number;
  /** The hunk's first line in the older text. */
  fromStart: number;
  /** The file. */
  path: string;
  /** How many lines of the newer text it covers. */
  toLines: number;
  /** Its first line in the newer text. */
  toStart: number;
}

/** A picture that a tool read. */
export interface Image {
  /** Its bytes. */
  base64: string;
  /** Its type, such as `image/png`. */
  mimeType: string;
}

/** What an import did. The counts are of files and symlinks. */
export interface ImportReport {
  /** The size of those written. */
  bytes: number;
  /** The files that kept changing while they were read. Each may hold parts of several versions. */
  changing?: string[];
  /** How many were deleted from the workspace. */
  deleted: number;
  /**
   * Whether it deleted most of the files that were there, as an import of a subdirectory or of
   * another project does.
   */
  deletedMost?: boolean;
  /** Everything that was deleted, sorted. A directory's path ends with `/`. */
  deletedPaths: string[];
  /** The groups of paths that now look the same and differ in their Unicode form. All are kept. */
  equalNames: string[][];
  /** How many were read. The rest had not changed since the last import. */
  read: number;
  /** The number of the import's record; `None` if nothing changed. */
  seq: number | null;
  /** What was left out, sorted by path. */
  skipped: Skipped[];
  /** How many the workspace already had. */
  unchanged: number;
  /** How many were added or changed. */
  written: number;
  /** In a dry run, the files that would be added or changed. */
  writtenPaths: string[];
}

/** A file that the namespace holds, or has held. */
export interface KnownPath {
  /** Whether that step deleted it or moved it away. */
  gone: boolean;
  /** Where that step moved it. */
  movedTo: string | null;
  /** Its path, then or now. */
  path: string;
  /** The step that last changed it. */
  seq: number;
}

/** A step that an undo passed over, or that a turn or an actor has only a share in. */
export interface LeftAlone {
  /** The first 256 paths that it changed. */
  paths: string[];
  /** How many more it changed. */
  pathsOmitted: number;
  /** Why it was left. */
  reason: "outside" | "shared" | "generated" | (string & {});
  /** The step's number. Reverting it by number takes it back. */
  seq: number;
  /** Who may have made it, if it is shared. */
  sharedBy: Contributor[];
}

/** The size of a change to text. */
export interface LineCounts {
  /** How many lines were added. */
  added: number;
  /** How many lines were removed. */
  removed: number;
}

/** Consecutive lines. */
export interface LineRange {
  /** The first line's number. */
  start: number;
  /** The last line's number. */
  end: number;
}

/** `text` has the lines, with their endings. */
export interface Lines {
  /** Whether the file starts with a byte order mark, which `text` leaves out. */
  bom?: boolean;
  /** Whether a line ends in CRLF. */
  crlf?: boolean;
  /** The encoding that a text was read in. */
  encoding?: string | null;
  /** The version of the file that was read. */
  file: FileInfo;
  /** `text`, or the kind of document: `pdf`, `docx`, `pptx`, `xlsx`, `xlsb`, `xls` or `ods`. */
  kind?: string;
  /** The pages of a PDF, or the slides of a presentation. */
  pages?: number | null;
  /** Whether a document has scanned pages or unknown characters. The text says where. */
  partial?: boolean;
  /** In a document, lines such as `[Page 3]`, `[Slide 2]` and `[Sheet Q1]` mark its parts. */
  text: string;
  /** How many lines the whole file has. */
  totalLines: number;
}

/** A signed URL, which needs no token. */
export interface Link {
  /** When it stops working. */
  expires: string;
  /** A path and a query, to put after the server's address. */
  url: string;
}

/** One page of paths, in byte order, a directory sorting as if it ended in `/`. */
export interface Listing {
  /** Where the next page starts, if there is more. */
  cursor: string | null;
  /** The entries of this page. */
  entries: FileInfo[];
}

export interface Log {
  records: HistoryRecord[];
}

/** Where a namespace's log stands. */
export interface LogPosition {
  /** The number of the oldest record that is kept. */
  first: number;
  /** Changes when records are replaced or dropped, as by a purge, which sends no event. */
  generation: string;
  /** The number of the newest record; 0 if there is no such namespace. */
  head: number;
}

export interface Manifest {
  text: string;
}

/** A Markdown file's structure. */
export interface Markdown {
  /** Its parts, in order. */
  nodes: MarkdownNode[];
}

/** The present and deleted files that were found. */
export interface Names {
  /** The most recently changed first. */
  files: KnownPath[];
  /** How many were found, on all pages. */
  total: number;
}

/** One namespace in [`Store::describe_namespaces`]. */
export interface NamespaceInfo {
  /** The sum of their sizes, before any compression or sharing. */
  bytes: number;
  /** When its first step was made, unless that has been pruned. */
  created: string | null;
  /** Its files and symlinks. */
  files: number;
  /** Whether its source has taken in all its changes. `None` if there is no source any more. */
  merged: boolean | null;
  /** When its newest step was made. */
  modified: string;
  /** Its name. */
  name: string;
  /** The records in its log. */
  records: number;
  /** The namespace that it is a fork of. A fork that has been pruned no longer knows. */
  source: string | null;
}

/** One namespace in a [`DiskUsage`]. */
export interface NamespaceSpace {
  /** What checkpoints keep beyond the present files. */
  checkpoints: number;
  /** The present files. */
  files: number;
  /** The records, and the versions that only they need. */
  history: number;
  /** What is kept beyond those, so that forks and their sources can be merged. */
  mergeBases: number;
  /** Its name. */
  name: string;
  /** The copies on this machine in which commands run. */
  workingDirectories: number;
}

export interface Namespaces {
  /** Set if there are more. */
  cursor: string | null;
  /** With `long`: each one's size, age and, for a fork, a source that is in scope. */
  details?: NamespaceInfo[];
  namespaces: string[];
}

/** A token that has just been made. */
export interface NewToken {
  /** It may manage tokens, settings and erasures. */
  admin: boolean;
  /** It reaches only the tools. */
  agent: boolean;
  /** It acts only under its name. */
  bound: boolean;
  /** When it was made. */
  created: string;
  /** When it ends. Null if it does not. */
  expires: string | null;
  /** Names it in lists, and to revoke it. */
  id: string;
  /** The actor of its changes, unless a request names another. */
  name: string | null;
  /** It may only read. */
  readOnly: boolean;
  /** What it may do. */
  rights: ("read" | "write" | "history" | "destroy" | "exec" | "approve" | (string & {}))[];
  /** The namespace or prefix that it reaches. */
  scope: string;
  /** The secret. It cannot be shown again. */
  token: string;
}

export interface OnePath {
  path: string;
}

/**
 * A step that is not shown, but changed the same lines between two steps that are. The file's
 * diff comes in parts: the work before that step, and the work after it.
 */
export interface Overlap {
  /** Who made that step. */
  actor: string | null;
  /** The file. */
  path: string;
  /** The last step that changed it in between. */
  seq: number;
}

/** A diff's files and totals, without its lines. */
export interface Overview {
  /** One page of the files. */
  files: ChangedFile[];
  /** The folders with the most changed files, just below the one that holds them all. */
  folders: ChangedFolder[];
  /** How many of those were `added`, `changed`, `deleted` or `moved`. */
  kinds: Record<string, number>;
  /** The lines of all files. Null past 2,000 files or 64 MiB. */
  lines: LineCounts | null;
  /** How many files differ, on all pages. */
  total: number;
}

/** Beside `base`, it has what the read gave, or `error`. */
export interface Peeked {
  /** The record that the transaction starts from. Send it with each later request. */
  base: number;
  /** From `read`. */
  base64: string | null;
  /** Why the read failed. */
  error: Failure | null;
  /** From `stat`, `read` and `text`. */
  file: FileInfo | null;
  /** From `list` and `glob`. */
  listing: Listing | null;
  /** From `grep`. */
  matches: GrepResult | null;
  /** From `text`. */
  text: string | null;
}

/** The published version of an artifact. */
export interface Pinned {
  /** The file's edition number at the time. */
  edition: number;
  /** The hash of its content. */
  hash: string;
  /** The length of its content. */
  size: number;
}

/** Rules for the model's requests. They hold beside the server's own, and loosen none of those. */
export interface Policy {
  /** The settings of the tools that have no entry, and for what an entry leaves out. */
  defaults?: ToolPolicy;
  /** What is refused. */
  deny?: DenyRules;
  /** Rules that every change must pass. */
  guardrails?: Guardrails;
  /** The only directories in reach. If the server has mounts, each must lie within one. */
  mounts?: PolicyMount[];
  /** Nothing may be changed, and no command may run. */
  readOnly?: boolean;
  /** Globs of the tools that need approval, such as `delete*`. */
  requireApproval?: string[];
  /** Limits on commands. */
  sandbox?: SandboxLimits;
  /** Settings by a tool's name, with or without its prefix. */
  tools?: Record<string, ToolPolicy>;
}

/** A directory that the model may reach. */
export interface PolicyMount {
  /** Whether it may be changed. */
  access: "read" | "readwrite";
  /** Tells the model what the directory is for. */
  description?: string;
  /** The directory. */
  path: string;
  /** Another namespace, whose root is shown here. */
  source?: string;
}

/** How a background process stands. */
export interface ProcessInfo {
  /** Who started it. */
  actor: string | null;
  /** Its command line. */
  command: string;
  /** Its exit code, once it has ended, unless a signal ended it. */
  exitCode: number | null;
  /** Its name among the namespace's processes. It is not the system's process id. */
  id: string;
  /** Whether Cairn ended it on request. */
  killed: boolean;
  /** Conflicts, refusals and what could not be recorded, for a person or a model. */
  remarks: string[];
  /** Whether it has yet to end. */
  running: boolean;
  /** The signal that ended it. */
  signal: number | null;
  /** The newest 1,000 steps that hold its changes, oldest first. */
  steps: number[];
  /** Whether it was ended for taking too long. */
  timedOut: boolean;
}

/** A process's state, with its new output. */
export interface ProcessOutput {
  /** Its state when the output was read. */
  process: ProcessInfo;
  /** Its error output. */
  stderr: StreamText;
  /** Its output. */
  stdout: StreamText;
}

export interface Processes {
  /** Oldest first, with the newest 16 that have ended. */
  processes: ProcessInfo[];
}

/** What [`Workspace::prune`] did. */
export interface PruneReport {
  /** The records discarded. */
  discarded: number;
  /** The records left, each of which can still be undone. */
  kept: number;
}

/** What [`Workspace::purge`] erased, and where the file may still be found. */
export interface PurgeReport {
  /** The paths at which another file has, or has had, the same content as one of its versions. */
  copies: string[];
  /** The other namespaces that hold the file through a fork or merge, or could not be searched. */
  namespaces: string[];
  /** Every path that the file has had. */
  paths: string[];
  /** The records that were rewritten. */
  records: number;
  /** Those of `paths` at which other files stay in history, such as one that it replaced. */
  sharedPaths: string[];
}

/** What a call asks of its caller. Send the call again with `approved` or `refused`. */
export interface Question {
  /** The model's arguments; if they are very long, a text that starts with them. */
  arguments: unknown;
  /** What the call would change. It has no files if that cannot be known beforehand. */
  diff: Diff;
  /** Names it in the answer. */
  id: string;
  /** The same as text, to show to a person. */
  patch: string;
  /** Why it needs approval. */
  reasons: string[];
  /** The tool's name. For a request that calls none, that of a tool which does the same. */
  tool: string;
}

/** Without `all` or `occurrence`, the text must occur once. */
export interface Replacement {
  /** Replace every match. */
  all?: boolean;
  /** The text to look for. */
  find: string;
  /** Counted from 1. */
  occurrence?: number;
  /** What takes its place. */
  replace: string;
}

/** What a rewind did. */
export interface Rewind {
  /** What it did in each of the other namespaces. A replayed answer leaves it out. */
  also?: RewoundNamespace[];
  /** Set by `dry_run=true`: names the change, for `if_change`. */
  changeId?: string;
  /**
   * The conflicts that a revert or merge dealt with as its `on_conflict` said. A replayed
   * answer does not repeat them.
   */
  conflicts?: Conflict[];
  /** Set by `dry_run=true&diff=true`. */
  diff: Diff | null;
  /** The file that the change was about, as it left it. */
  file: FileInfo | null;
  /**
   * The steps that an undo passed over, or that a reverted turn or actor shares with others. A
   * replayed answer does not repeat them.
   */
  leftAlone?: LeftAlone[];
  /** Null if nothing changed. */
  record: HistoryRecord | null;
  /** How many places an edit replaced. */
  replacements: number;
  /** An earlier request with the same idempotency key made this step. */
  replayed: boolean;
}

/** What a rewind did in another namespace. */
export interface RewoundNamespace {
  /** The conflicts that were dealt with as `on_conflict` said. */
  conflicts: Conflict[];
  /** Its name. */
  namespace: string;
  /** Null if nothing changed. */
  record: HistoryRecord | null;
}

/** Limits on commands, beside those of the server's sandbox. */
export interface SandboxLimits {
  /** The most memory that one process may map, in MiB. */
  memoryMb?: number;
  /** False closes the network. True is refused unless the server has it open. */
  network?: boolean;
}

/** What it took to bring a tracked folder and its namespace together. */
export interface Saved {
  /** The paths that both sides had changed, each with where the folder's version was kept. */
  conflicts: Record<string, string | null>;
  /** The steps that saved the folder's changes; none if it had none. */
  records: HistoryRecord[];
  /** What was left out, and so cannot be brought back. */
  skipped: Skipped[];
  /** The paths at which the folder is behind, because they could not be written. */
  unwritten: string[];
  /** How many real files were written or removed. */
  written: number;
}

/** A scope's stored settings. */
export interface ScopeSettings {
  /** The same, with what wider scopes add. */
  effective: Settings;
  /** The namespace or prefix that they are for. */
  scope: string;
  /** What is set for exactly this scope. */
  settings: Settings;
}

/** How much the namespaces of a scope hold together, before any compression or sharing. */
export interface ScopeUsage {
  /** The sum of those files' sizes. */
  bytes: number;
  /** What counts against that quota: `bytes`, with `history_bytes` if it counts history. */
  countedBytes: number;
  /** Their files and symlinks. */
  files: number;
  /** The size of the replaced and deleted versions that their steps keep. */
  historyBytes: number;
  /** How many namespaces there are. */
  namespaces: number;
  /** The scope's own `quota.total_bytes`, if it has one. */
  quotaBytes: number | null;
  /** The records in their logs. */
  records: number;
}

/** A text that matches the query. */
export interface SearchHit {
  /** The BM25 score. */
  bm25?: number;
  /** `bm25` divided by the highest one. */
  bm25Scaled?: number;
  /** As much of the text as [`SearchOptions::content_bytes`] asks for. */
  content?: string;
  /** Whether `content` is less than the whole text. */
  contentTruncated?: boolean;
  /** The first line that holds a word of the query, or that of the nearest passage. */
  firstLine: number;
  /** The last such line. */
  lastLine: number;
  /** The line of the snippet's match, from 1. */
  line?: number;
  /** In a document, where that line is: `page 3`, `slide 2` or `sheet Q1`. */
  location?: string;
  /** The JSON object that was kept with the file or text. */
  metadata?: JsonObject | null;
  /** When the file last changed; `None` for indexed text. */
  modified?: string | null;
  /** The file, or the path that the text was indexed under. */
  path: string;
  /** From 0 to 1, by the mode: `bm25_scaled`, `vector`, or their weighted mean. */
  score: number;
  /** The stored size in bytes. */
  size?: number;
  /** The text around a word of the query, or the start of the nearest passage, on one line. */
  snippet: string;
  /** The cosine between the query and the nearest passage, unless the mode is BM25. */
  vector?: number;
}

/** What a ranked search found. */
export interface SearchResult {
  /** The files there that were passed over because they are damaged. */
  damaged?: string[];
  /** How many of those are PDF or Office files, which were not asked for. */
  documentsSkipped?: number;
  /** How many of them were compared by meaning, unless the mode is BM25. */
  embedded?: number;
  /** The best first, and equals by path. */
  hits: SearchHit[];
  /** How many texts match, of which `hits` has as many as the limit allows. */
  matched?: number;
  /** How many texts within the path and glob were searched. */
  searched: number;
  /** How many files there were passed over as binary or too large. */
  skipped: number;
  /** The documents there whose text could not all be read, such as scans and files with a password. */
  unreadable?: string[];
}

/** Stored settings, by their keys. */
export interface Settings {
  /** Which ignore rules apply. */
  ignore?: "git" | "none" | (string & {});
  /** Whether the total counts old versions too. */
  "quota.count_history"?: boolean;
  /** The size of one file. */
  "quota.file_bytes"?: number | "none";
  /** The files in each namespace. */
  "quota.files"?: number | "none";
  /** The size of each namespace's files. */
  "quota.namespace_bytes"?: number | "none";
  /** The size of the whole scope's files. */
  "quota.total_bytes"?: number | "none";
  /** How many steps are kept. */
  "retention.keep_last"?: number | "none";
  /** How long steps are kept. */
  "retention.older_than"?: string;
  /** How long an unchanged file is kept. */
  "retention.time_to_live"?: string;
}

/** Stored settings, by their keys. */
export interface SettingsChange {
  /** Which ignore rules apply. */
  ignore?: ("git" | "none") | null;
  /** Whether the total counts old versions too. */
  "quota.count_history"?: boolean | null;
  /** The size of one file. */
  "quota.file_bytes"?: number | string | null;
  /** The files in each namespace. */
  "quota.files"?: number | "none" | null;
  /** The size of each namespace's files. */
  "quota.namespace_bytes"?: number | string | null;
  /** The size of the whole scope's files. */
  "quota.total_bytes"?: number | string | null;
  /** How many steps are kept. */
  "retention.keep_last"?: number | "none" | null;
  /** How long steps are kept. */
  "retention.older_than"?: string | null;
  /** How long an unchanged file is kept. */
  "retention.time_to_live"?: string | null;
}

/** Something that an import or export left alone. */
export interface Skipped {
  /**
   * Its path in the workspace. Bytes that are not UTF-8 appear as U+FFFD.
   * A directory stands for everything inside it.
   */
  path: string;
  /** Why it was left alone. */
  reason:
    | "ignored"
    | "git"
    | "store"
    | "special"
    | "not_unicode"
    | "path_too_long"
    | "too_large"
    | "unreadable"
    | "never_held"
    | "name_taken"
    | "system_metadata"
    | "leads_outside"
    | "rebuildable"
    | "excluded"
    | "changing"
    | (string & {});
}

/** What a change did. */
export interface Step {
  /** Set by `dry_run=true`: names the change, for `if_change`. */
  changeId?: string;
  /**
   * The conflicts that a revert or merge dealt with as its `on_conflict` said. A replayed
   * answer does not repeat them.
   */
  conflicts?: Conflict[];
  /** Set by `dry_run=true&diff=true`. */
  diff?: Diff | null;
  /** The file that the change was about, as it left it. */
  file: FileInfo | null;
  /**
   * The steps that an undo passed over, or that a reverted turn or actor shares with others. A
   * replayed answer does not repeat them.
   */
  leftAlone?: LeftAlone[];
  /** Null if nothing changed. */
  record: HistoryRecord | null;
  /** How many places an edit replaced. */
  replacements: number;
  /** An earlier request with the same idempotency key made this step. */
  replayed: boolean;
}

/** Consecutive steps. */
export interface StepRange {
  /** The first step's number. */
  start: number;
  /** The last step's number. */
  end: number;
}

/** A part of a process's output. */
export interface StreamText {
  /** Where to go on reading, in bytes. */
  next: number;
  /** How many bytes before `text` are no longer kept. The last MiB is. */
  skipped: number;
  /** The output, read as UTF-8. */
  text: string;
}

/** A page of a CSV file or a workbook. */
export interface Table {
  /** The cells of the header. */
  columns: unknown[];
  /** Set if there are more rows. */
  nextOffset: number | null;
  /** The rows above the header. */
  preamble: string[];
  /** Each is a list of cells. */
  rows: unknown[];
  /** The names of a workbook's sheets, the hidden ones last. */
  sheets: string[];
  /** How many rows the table has. */
  total: number;
}

/** The earlier steps that a step took back. */
export interface TakenBack {
  /** Their numbers, as runs of consecutive steps, oldest first. Both ends are in the run. */
  steps: StepRange[];
  /** How many older steps are not listed. Only the newest 4,096 runs are kept. */
  stepsOmitted: number;
  /** The turn that they were chosen by. */
  turn: string | null;
}

/** Says that a later step has taken a step or a turn back, and that this still stands. */
export interface TakenBackBy {
  /** Whether some of the changes are still in effect. */
  partly: boolean;
  /** The step that did it. Of several, the newest. */
  seq: number;
}

/** What a token allows. */
export interface TokenInfo {
  /** It may also manage the tokens, settings and erasures of its scope. */
  admin: boolean;
  /** It reaches only the tools. */
  agent: boolean;
  /** It acts only under its name. */
  bound: boolean;
  /** When it was made. */
  created: string;
  /** When it ends, if it does. */
  expires: string | null;
  /** Names the token in lists and logs. It is the start of its hash. */
  id: string;
  /** The id of the stored token that made it, and with which it ends. */
  maker: string | null;
  /** The default actor. */
  name: string | null;
  /** It has no right but `read`. */
  readOnly: boolean;
  /** What it may do. */
  rights: ("read" | "write" | "history" | "destroy" | "exec" | "approve" | (string & {}))[];
  /** One namespace, or with a final `*` all that start with what comes before it. */
  scope: string;
}

export interface TokenList {
  /** Oldest first. */
  tokens: TokenInfo[];
}

/** Settings for one tool, or the defaults for all. What is left unset comes from the layer below. */
export interface ToolPolicy {
  /** Whether the tool is listed and callable. */
  enabled?: boolean;
  /** Whether each call needs approval. */
  needsApproval?: boolean;
  /** Whether content must have been read before it is replaced or deleted. */
  requireReadBeforeWrite?: boolean;
  /** Whether an undo tool reverses only the steps of the call's actor. */
  undoOwnStepsOnly?: boolean;
}

/** A tool's answer. */
export interface ToolResult {
  /** A picture for the model. */
  image: Image | null;
  /** An earlier request with the same key made the call. Its output is not kept. */
  replayed: boolean;
  /** The full result, for the application. */
  structured: unknown;
  /** The answer for the model. */
  text: string;
}

export interface Tools {
  /** The name of each of the profile's tools, offered or not, by a key that no prefix changes. */
  names: Record<string, string>;
  tools: unknown[];
}

/** A real folder that is kept in step with a namespace. */
export interface TrackedFolder {
  /** The namespace that holds its history. */
  namespace: string;
  /** Where it is, with symlinks resolved. */
  path: string;
}

/** What one actor did in one turn. */
export interface TurnSummary {
  /** Who made its steps. */
  actor: string | null;
  /** How many lines it added, on balance. */
  added: number;
  /** How many files differ because of it. */
  files: number;
  /** How many ignored files differ because of it, and are left out of the other totals. */
  ignoredFiles: number;
  /** The message that it was begun with, or else the first message on one of its steps. */
  prompt: string | null;
  /** The step that holds the prompt, which `describe` can replace or clear. */
  promptSeq: number | null;
  /** How many lines it removed, on balance. */
  removed: number;
  /** The newest of its steps that the filters admit. Give it as `before` to get the next page. */
  seq: number;
  /** The steps that it shares with others, oldest first. They are not in its totals. */
  sharedSteps: number[];
  /** The numbers of the steps that changed something, oldest first. */
  steps: number[];
  /** Set if a step outside it has taken it back, in whole or in part. */
  takenBackBy: TakenBackBy | null;
  /** When its first step was made. */
  time: string;
  /** The turn's name. Two actors may use the same one. */
  turn: string;
}

export interface Turns {
  turns: TurnSummary[];
}

/** The step that unpacked an archive, with its counts. */
export interface Unpacked {
  /** Set by `dry_run=true`: names the change, for `if_change`. */
  changeId?: string;
  /**
   * The conflicts that a revert or merge dealt with as its `on_conflict` said. A replayed
   * answer does not repeat them.
   */
  conflicts?: Conflict[];
  /** How many were deleted because the archive lacks them. */
  deleted: number;
  /** Set by `dry_run=true&diff=true`. */
  diff: Diff | null;
  /** The file that the change was about, as it left it. */
  file: FileInfo | null;
  /**
   * The steps that an undo passed over, or that a reverted turn or actor shares with others. A
   * replayed answer does not repeat them.
   */
  leftAlone?: LeftAlone[];
  /** Null if nothing changed. */
  record: HistoryRecord | null;
  /** How many places an edit replaced. */
  replacements: number;
  /** An earlier request with the same idempotency key made this step. */
  replayed: boolean;
  /** The entries that were left out. */
  skipped: Skipped[];
  /** How many files were there already, with the same content. */
  unchanged: number;
  /** How many files were added or changed. */
  written: number;
}

/** Something that stays after an erasure. */
export interface Unreached {
  /** What it is. */
  kind: "namespace" | "copy" | "workdir" | "held" | "bytes" | "objects" | (string & {});
  /** Why it stays, and what to do. */
  message: string;
  /** The namespace that it is about, if there is one. */
  namespace: string | null;
}

/** A change in a tracked folder that no step holds yet. */
export interface UnsavedChange {
  /** What happened to it. */
  change: "added" | "changed" | "deleted" | "renamed" | (string & {});
  /** The path that it was renamed from. */
  from?: string;
  /** Whether the ignore rules cover it. */
  ignored?: boolean;
  /** Its path in the namespace. A directory is named only if it is empty or its mode changed. */
  path: string;
}

/** A namespace that does not exist is an empty one, whose head is 0. */
export interface Usage {
  /** The sum of their sizes, before any compression or sharing. */
  bytes: number;
  /** Its files and symlinks. */
  files: number;
  /** The number of the newest record. */
  head: number;
  /** The records in its log. */
  records: number;
}

/** A piece of a changed line. */
export interface Words {
  /** Whether the other side lacks it. */
  changed: boolean;
  /** The piece's text. */
  text: string;
}
