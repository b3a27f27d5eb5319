// What calls return. Any of these may gain fields. Times are RFC 3339 strings.

/** A record's number or a checkpoint's name. */
export type Revision = number | string;
/** Any JSON object. Its keys keep their spelling. */
export type JsonObject = { [key: string]: unknown };

/** A file, directory or symlink. */
export interface FileInfo {
  /** The path in its one spelling, such as `/notes/a.txt`. */
  path: string;
  /** A later server may add other kinds. */
  kind: "file" | "directory" | "symlink" | (string & {});
  /** The content's length in bytes. */
  size: number;
  /** The blake3 hash of the content. A directory has none. */
  hash: string | null;
  /** The record that last changed it, which `ifVersion` takes. */
  version: number;
  /** Counts the file's own changes, from 1. */
  edition: number;
  /** Whether the executable bit is set. */
  executable: boolean;
  /** The MIME type that a writer gave it. */
  mimeType: string | null;
  /** What the application keeps with the file. */
  metadata: JsonObject | null;
  /** When it was first written. */
  created: string;
  /** When it last changed. */
  modified: string;
}

/** A part of a text file. */
export interface Lines {
  /** The lines, with their endings. */
  text: string;
  /** How many lines the whole file has. */
  totalLines: number;
  /** The file as it was read. */
  file: FileInfo;
  /** The encoding that it was read in, or `null` for a document. */
  encoding?: string | null;
  /** Whether the file starts with a byte order mark. */
  bom?: boolean;
  /** Whether a line ends in CRLF. */
  crlf?: boolean;
  /** The pages of a PDF, or the slides of a presentation. */
  pages?: number | null;
}

/** What one step did to one path. */
export interface Change {
  /** The path that changed. */
  path: string;
  /** What it held, or `null` if it was created. */
  before: FileInfo | null;
  /** What it holds, or `null` if it was deleted or moved away. */
  after: FileInfo | null;
  /** Where `after` came from, in a rename. */
  movedFrom: string | null;
  /** Where `before` went, in a rename. */
  movedTo: string | null;
}

/** Consecutive steps. */
export interface StepRange {
  /** The first one's number. */
  start: number;
  /** The last one's number. */
  end: number;
}

/** The earlier steps that a step took back. */
export interface TakenBack {
  /** Oldest first. */
  steps: StepRange[];
  /** How many older steps are not listed. */
  stepsOmitted: number;
  /** The turn that they were chosen by. */
  turn: string | null;
}

/** Says that a later step has taken a step or a turn back. */
export interface TakenBackBy {
  /** The step that did it. Of several, the newest. */
  seq: number;
  /** Whether some of the changes are still in effect. */
  partly: boolean;
}

/** One step of a namespace's history. */
export interface HistoryRecord {
  /** Its number, from 1. */
  seq: number;
  /** When it was committed. */
  time: string;
  /** The kind of step, such as `write` or `undo`. */
  op: string;
  /** Who made it. */
  actor: string | null;
  /** The turn that it belongs to. */
  turn: string | null;
  /** What it changed, by path. */
  changes: Change[];
  /** How many changes of a large step are left out. `diff` gives them all. */
  changesOmitted: number;
  /** The record that an undo or redo reversed, or that a restore went to. */
  of: number | null;
  /** A checkpoint's name, or the turn that was rewound. */
  name: string | null;
  /** Why it was made. On a turn's first step, the turn's prompt. */
  message?: string | null;
  /** The command line that made its changes. */
  command?: string | null;
  /** That command's exit status. */
  exitCode?: number | null;
  /** The earlier steps that it took back. */
  tookBack?: TakenBack | null;
  /** Set if a later step has taken it back. Only `log` and `show` look for that. */
  takenBackBy?: TakenBackBy | null;
  /** The namespace that it merged. On a fork's first record, the fork's source. */
  merged?: string | null;
}

/** The result of a change. */
export interface Step {
  /** What was committed, or `null` if nothing changed. */
  record: HistoryRecord | null;
  /** The file that the change was about, as it left it. */
  file: FileInfo | null;
  /** How many places an edit replaced. */
  replacements: number;
  /** An earlier attempt made the change, and its answer was lost. */
  replayed: boolean;
  /** The conflicts that a revert or a merge dealt with as `onConflict` said, if there were any. */
  conflicts?: Conflict[];
}

/** One file in conflict. */
export interface Conflict {
  /** Its present path, or the other side's for a file that is not here. */
  path: string;
  /** Such as `both_changed` or `deleted_by_us`. More kinds may come. */
  kind: string;
  /** The runs of lines in conflict, from 1 and inclusive. */
  lines: { start: number; end: number }[];
  /** The steps in the way, newest first. */
  steps: { seq: number; actor: string | null; turn: string | null }[];
  /** The other path in a conflict over a name, or where the other version was put. */
  otherPath: string | null;
}

/** A line that matches. */
export interface GrepMatch {
  /** The file that holds it. */
  path: string;
  /** Its number, from 1. */
  line: number;
  /** The line without its ending. */
  text: string;
  /** Whether `text` is only a part of the line. */
  clipped: boolean;
  /** Where each match starts in the whole line, in UTF-16 units from 1. */
  columns: number[];
  /** The lines of context before it. */
  before: string[];
  /** The lines of context after it. */
  after: string[];
  /** In a document, where the line is: `page 3`, `slide 2` or `sheet Q1`. */
  location?: string;
}

/** What `grep` found. */
export interface GrepResult {
  /** Sorted by path and line. */
  matches: GrepMatch[];
  /** Whether more follow, which `offset` reaches. */
  truncated: boolean;
  /** The files that were passed over because they are damaged, if there are any. */
  damaged?: string[];
  /** How many PDF and Office files were passed over, without `withDocuments`. */
  documentsSkipped?: number;
  /** The documents whose text could not all be read, such as scans, if there are any. */
  unreadable?: string[];
}

/** A file that matches a query. */
export interface SearchHit {
  /** The file. */
  path: string;
  /** Its relevance, from 0 to 1. */
  score: number;
  /** The first line that holds a word of the query, from 1. */
  firstLine: number;
  /** The last such line. */
  lastLine: number;
  /** The text around a word of the query. */
  snippet: string;
  /** The line of the snippet's match, from 1. */
  line?: number;
  /** In a document, where the line is: `page 3`, `slide 2` or `sheet Q1`. */
  location?: string;
}

/** What `search` found. */
export interface SearchResult {
  /** The best first. */
  hits: SearchHit[];
  /** How many files were searched. */
  searched: number;
  /** How many were passed over as binary or too large. */
  skipped: number;
  /** The files that were passed over because they are damaged, if there are any. */
  damaged?: string[];
  /** How many files match, of which `hits` has as many as the limit allows. */
  matched?: number;
  /** How many PDF and Office files were passed over, without `withDocuments`. */
  documentsSkipped?: number;
  /** The documents whose text could not all be read, such as scans, if there are any. */
  unreadable?: string[];
}

/** A line of a diff. */
export interface DiffLine {
  /** A later server may add other kinds. */
  kind: "context" | "add" | "remove" | (string & {});
  /** The line without its ending. */
  text: string;
  /** Its ending, which a last line may lack. */
  ending: string;
}

/** Neighbouring changed lines, with their context. */
export interface Hunk {
  /** Its first line in the older text, from 1. */
  fromStart: number;
  /** How many lines of the older text it covers. */
  fromLines: number;
  /** Its first line in the newer text, from 1. */
  toStart: number;
  /** How many lines of the newer text it covers. */
  toLines: number;
  /** In the order of a unified diff. */
  lines: DiffLine[];
}

/** How one path differs between two states. */
export interface FileDiff {
  /** The file in each state. */
  change: Change;
  /** Whether the content changed but cannot be shown as lines. */
  binary: boolean;
  /** Whether that is because of its size. */
  tooLarge: boolean;
  /** How many lines were added. */
  added: number;
  /** How many lines were removed. */
  removed: number;
  /** Whether some lines are left out of `hunks`. */
  truncated: boolean;
  /** The changes to the text. */
  hunks: Hunk[];
}

/** A step that is not shown, but changed the same lines between two steps that are. */
export interface Overlap {
  /** The file, whose diff comes in parts. */
  path: string;
  /** The last step that changed it in between. */
  seq: number;
  /** Who made that step. */
  actor: string | null;
}

/** Some steps, with what they changed together. */
export interface Changeset {
  /** Oldest first. */
  steps: HistoryRecord[];
  /** How many older steps are not listed. Their changes still count. */
  stepsOmitted: number;
  /** Their net change, sorted by path. */
  files: FileDiff[];
  /** Why a path is in `files` more than once. */
  overlaps: Overlap[];
}

/** One line of a file, with the step that wrote it. */
export interface BlameLine {
  /** Its number, from 1. */
  line: number;
  /** The line without its ending. */
  text: string;
  /** The step that wrote it. */
  seq: number;
  /** Who made that step. */
  actor: string | null;
  /** The turn that the step belongs to. */
  turn: string | null;
  /** When the step was made. */
  time: string;
  /** Whether the line is older than the history, which is a fork's or was pruned. */
  boundary: boolean;
}

/** What one actor did in one turn. */
export interface TurnSummary {
  /** The turn's name. Two actors may use the same one. */
  turn: string;
  /** Who made its steps. */
  actor: string | null;
  /** The message that it was begun with, or else the first message on one of its steps. */
  prompt: string | null;
  /** The step that holds the prompt. */
  promptSeq: number | null;
  /** The newest of its steps that the filters admit. */
  seq: number;
  /** When its first step was made. */
  time: string;
  /** The numbers of the steps that changed something, oldest first. */
  steps: number[];
  /** How many files differ because of it. */
  files: number;
  /** How many lines it added, on balance. */
  added: number;
  /** How many lines it removed, on balance. */
  removed: number;
  /** Set if a step outside it has taken it back. */
  takenBackBy: TakenBackBy | null;
}

/** A named state. */
export interface Checkpoint {
  /** Its name, which stands for a revision. */
  name: string;
  /** The record that made it. */
  seq: number;
  /** When it was made. */
  time: string;
  /** What restoring it changes; `/` for everything. */
  path: string;
  /** How many files that held. */
  files: number;
  /** The sum of their sizes. */
  bytes: number;
}

/** A namespace with its size, its age and, for a fork, its source. */
export interface NamespaceInfo {
  /** Its name. */
  name: string;
  /** How many files it holds. */
  files: number;
  /** The sum of their sizes. */
  bytes: number;
  /** How many records its history holds. */
  records: number;
  /** When its first step was made, unless that has been pruned. */
  created: string | null;
  /** When its newest step was made. */
  modified: string;
  /** The namespace that it is a fork of, if the token reaches that. */
  source: string | null;
  /** Whether its source has taken in all its changes, or `null` without a source. */
  merged: boolean | null;
}

/** The stored bytes of one namespace. */
export interface NamespaceSpace {
  /** Its name. */
  name: string;
  /** The present files. */
  files: number;
  /** The records, and the versions that only they need. */
  history: number;
  /** What checkpoints keep beyond the present files. */
  checkpoints: number;
  /** What is kept so that forks and their sources can be merged. */
  mergeBases: number;
  /** The copies in which commands run. */
  workingDirectories: number;
}

/** What takes the space, in bytes as stored. */
export interface DiskUsage {
  /** The sum of all parts. */
  total: number;
  /** The present files. */
  files: number;
  /** The records, and the versions that only they need. */
  history: number;
  /** What checkpoints keep beyond the present files. */
  checkpoints: number;
  /** What is kept so that forks and their sources can be merged. */
  mergeBases: number;
  /** The copies in which commands run. */
  workingDirectories: number;
  /** The search filters, or `null` with a prefix. */
  caches: number | null;
  /** Content that nothing uses any more, or `null` with a prefix. */
  unused: number | null;
  /** Indexes, spare copies and tokens, or `null` with a prefix. */
  overhead: number | null;
  /** The largest 1,000 namespaces, the largest first. */
  namespaces: NamespaceSpace[];
}

/** A namespace's size. */
export interface Usage {
  /** The number of its newest record, or 0. */
  head: number;
  /** How many files it holds. */
  files: number;
  /** The sum of their sizes. */
  bytes: number;
  /** How many records its history holds. */
  records: number;
}

/** An error that a result reports, and that is not thrown. */
export interface Failure {
  /** The server's name for it, as in `CairnError.kind`. */
  kind: string;
  /** What went wrong. */
  message: string;
  /** The paths that it is about. */
  paths: string[];
}

/** How a command ended. */
export interface ExecResult {
  /** It is `null` if a signal ended the command, or if `replayed`. */
  exitCode: number | null;
  /** The number of the signal that ended it. */
  signal: number | null;
  /** Its output. */
  stdout: string;
  /** Its error output. */
  stderr: string;
  /** Whether `stdout` was cut. */
  stdoutTruncated: boolean;
  /** Whether `stderr` was cut. */
  stderrTruncated: boolean;
  /** Whether it was ended for taking too long. */
  timedOut: boolean;
  /** The paths that another writer changed meanwhile, each with where the command's copy went. */
  conflicts: Record<string, string | null>;
  /** Why none of its changes were recorded. */
  refused: Failure | null;
  /** Conflicts, refusals and what could not be recorded, for a person or a model. */
  remarks: string[];
  /** Its changes, or `null` if it made none. */
  record: HistoryRecord | null;
  /** An earlier attempt ran the command, and its output was lost. */
  replayed: boolean;
}

/** An agent tool, as a model is told of it. */
export interface ToolDefinition {
  /** The name that `callTool` takes. */
  name: string;
  /** What it does. */
  description: string;
  /** The JSON Schema of its arguments. */
  inputSchema: JsonObject;
}

/** A picture that a tool read. */
export interface Image {
  /** Its type, such as `image/png`. */
  mimeType: string;
  /** Its bytes. */
  base64: string;
}

/** A tool's answer. */
export interface ToolResult {
  /** What the model should read. */
  text: string;
  /** The full result, as JSON. */
  structured: unknown;
  /** A picture for the model. */
  image: Image | null;
  /** An earlier attempt made the call, and its output was lost. */
  replayed: boolean;
}
