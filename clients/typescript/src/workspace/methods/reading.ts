import { failure } from "../../http/failure.js";
import { collect } from "../../http/pages.js";
import type { Arguments } from "../../http/request.js";
import type * as t from "../../models.js";
import type * as o from "../../options.js";
import type { Handle } from "../handle.js";
import { ifPresent } from "../lookup.js";

function download(path: string, { offset, length, ...query }: o.ReadOptions = {}): Arguments {
  if (offset === undefined && length === undefined) return { item: path, query };
  const start = offset ?? 0;
  // HTTP has the server pass over a range that is malformed, and send the whole file.
  if (
    !Number.isSafeInteger(start) ||
    start < 0 ||
    (length !== undefined && (!Number.isSafeInteger(length) || length < 1))
  ) {
    throw failure("invalid_input", "offset must be a whole number from 0, and length one from 1", [path]);
  }
  return { item: path, query, headers: { range: `bytes=${start}-${length === undefined ? "" : start + length - 1}` } };
}

/** The methods of a workspace that read and find files. Each of the others' classes extends the one before. */
export class ReadingMethods {
  /** @internal */
  readonly handle: Handle;

  /** @internal */
  constructor(handle: Handle) {
    this.handle = handle;
  }

  /** A file's bytes. */
  async read(path: string, options?: o.ReadOptions): Promise<t.Bytes> {
    return this.handle.bytes("read", download(path, options));
  }

  /** A file's bytes, a piece at a time. */
  async *readStream(path: string, options?: o.ReadOptions): AsyncGenerator<t.Bytes, void> {
    yield* this.handle.stream("read", download(path, options));
  }

  /** The file, decoded. A binary one is a `NotTextError`. */
  async readText(path: string, options: { encoding?: string } = {}): Promise<string> {
    return (await this.readLines(path, options)).text;
  }

  /** `limit` lines with their endings, after skipping `offset`. */
  readLines(path: string, options: { offset?: number; limit?: number; encoding?: string } = {}): Promise<t.Lines> {
    return this.handle.call("text", { query: { ...options, path, documents: this.handle.settings.documents } });
  }

  /** A part of the text of a PDF, an Office file or a text file. `offset` and `limit` count bytes of that text. */
  readDocument(path: string, options?: o.RangeOptions & { encoding?: string }): Promise<t.DocumentPage> {
    return this.handle.call("document", { query: { ...options, path } });
  }

  /** Rows of a CSV file, or of one sheet of a workbook. */
  readTable(path: string, options?: o.RangeOptions & { sheet?: string }): Promise<t.Table> {
    return this.handle.call("table", { query: { ...options, path } });
  }

  /** The syntax colours of some of a file's lines. */
  highlight(path: string, options?: o.RangeOptions): Promise<t.Highlights> {
    return this.handle.call("highlight", { query: { ...options, path } });
  }

  /** A Markdown file's structure, as data and never as HTML. */
  async markdown(path: string): Promise<t.MarkdownNode[]> {
    return (await this.handle.call("markdown", { query: { path } })).nodes;
  }

  /** Describes a path. With `follow: false`, a symlink is described itself. `edition` picks an earlier version. */
  stat(path: string, options?: { follow?: boolean; edition?: number }): Promise<t.FileStat> {
    return this.handle.call("stat", { query: { ...options, path } });
  }

  /** Whether a file or directory is there. */
  async exists(path: string): Promise<boolean> {
    return (await ifPresent(this.stat(path))) !== undefined;
  }

  /** Where a symlink points. */
  async readLink(path: string): Promise<string> {
    const { target } = await this.stat(path, { follow: false });
    if (typeof target !== "string") throw failure("invalid_input", `${path} is not a symlink`, [path]);
    return target;
  }

  /** The absolute path with symlinks followed. It need not exist. */
  async realPath(path: string): Promise<string> {
    return (await this.handle.call("realPath", { query: { path } })).path;
  }

  /** A directory's entries. */
  list(path = "/", options: o.ListOptions = {}): Promise<t.FileInfo[]> {
    return this.#entries("list", { ...options, path });
  }

  /** The files under `path` that match. A pattern without `/` matches at any depth, unless `anchored`. */
  glob(pattern: string, options: o.GlobOptions = {}): Promise<t.FileInfo[]> {
    return this.#entries("glob", { ...options, pattern });
  }

  /** Lines that match a regular expression. */
  grep(pattern: string, options?: o.GrepOptions): Promise<t.GrepResult> {
    return this.handle.call("grep", { query: { ...options, pattern, documents: this.handle.settings.documents } });
  }

  /** Files ranked by how well they match some words. */
  search(query: string, options?: o.SearchOptions): Promise<t.SearchResult> {
    return this.handle.call("search", { query: { ...options, query, documents: this.handle.settings.documents } });
  }

  /** The files that are marked as artifacts. */
  artifacts(options: o.ArtifactOptions = {}): Promise<t.FileInfo[]> {
    return collect(options, async (page) => {
      const { artifacts, cursor } = await this.handle.call("artifacts", { query: { ...options, ...page } });
      return [artifacts, cursor];
    });
  }

  /** The namespace's size. */
  usage(): Promise<t.Usage> {
    return this.handle.call("namespace");
  }

  #entries(
    operation: "list" | "glob",
    query: o.PageOptions & { path?: string; pattern?: string },
  ): Promise<t.FileInfo[]> {
    return collect(query, async (page) => {
      const { entries, cursor } = await this.handle.call(operation, { query: { ...query, ...page } });
      return [entries, cursor];
    });
  }
}
