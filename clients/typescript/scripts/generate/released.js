/**
 * The fields that each released model had. Any other field of these is declared optional, so that
 * a program which builds such a value, as in a test, still compiles.
 */
export const RELEASED_FIELDS = {
  Change: "after before movedFrom movedTo path",
  Checkpoint: "bytes files name path seq time",
  DiffLine: "ending kind text",
  ExecResult:
    "conflicts exitCode record refused remarks replayed signal stderr stderrTruncated stdout stdoutTruncated timedOut",
  Failure: "kind message paths",
  FileDiff: "added binary change hunks removed tooLarge truncated",
  FileInfo: "created edition executable hash kind metadata mimeType modified path size version",
  GrepMatch: "after before clipped columns line path text",
  GrepResult: "matches truncated",
  HistoryRecord: "actor changes changesOmitted name of op seq time turn",
  Hunk: "fromLines fromStart lines toLines toStart",
  Image: "base64 mimeType",
  Lines: "file text totalLines",
  SearchHit: "firstLine lastLine path score snippet",
  SearchResult: "hits searched skipped",
  Step: "file record replacements replayed",
  ToolResult: "image replayed structured text",
  Usage: "bytes files head records",
};
