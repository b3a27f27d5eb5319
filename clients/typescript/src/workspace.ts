import { editFields } from "./edits.js";
import { failure } from "./failure.js";
import { ifPresent } from "./lookup.js";
import type * as t from "./models.js";
import type * as o from "./options.js";
import { Transaction } from "./transaction.js";
import { lostConnection, type Request, type Transport } from "./transport.js";
import { Watch } from "./watch.js";
import { encode, fileRoute, toJson } from "./wire.js";

const LOG_PAGE = 100;

interface Handle {
  transport: Transport;
  namespace: string;
  actor?: string;
  turn?: string;
  message?: string;
  at?: t.Revision;
  documents?: boolean;
  /** What `enable` is when the caller gives none; `undefined` leaves it to the server. */
  enable?: readonly string[];
}

/** A bare path would otherwise read as no options, and take back the whole step. */
function pathOption(options: o.UndoOptions = {}): o.UndoOptions {
  if (typeof options !== "object") throw failure("invalid_input", "give the path as `{ path }`");
  return options;
}

/** The server takes one path as `path`, and a list as `paths`. */
function diffQuery({ path, ...rest }: o.DiffFilter): object {
  return { ...rest, [typeof path === "string" ? "path" : "paths"]: path };
}

/** A handle on one namespace. It costs nothing to make, and each change is one undoable step. */
export class Workspace {
  readonly #handle: Handle;

  /** @internal */
  constructor(handle: Handle) {
    this.#handle = handle;
  }

  /** The namespace's name. */
  get namespace(): string {
    return this.#handle.namespace;
  }

  /** A handle whose changes are recorded as this actor's. */
  withActor(actor: string): Workspace {
    return new Workspace({ ...this.#handle, actor });
  }

  /** A handle whose text reads, greps and searches see the text of PDF and Office files. */
  withDocuments(): Workspace {
    return new Workspace({ ...this.#handle, documents: true });
  }

  /** @internal */
  get readsDocuments(): boolean {
    return this.#handle.documents === true;
  }

  /** A handle whose changes belong to this turn. */
  withTurn(turn: string): Workspace {
    return new Workspace({ ...this.#handle, turn });
  }

  /** A handle whose changes say why they were made. */
  withMessage(message: string): Workspace {
    return new Workspace({ ...this.#handle, message });
  }

  /** Marks the point that `rewind` returns to, and gives a handle that records the turn. `message` is its prompt. */
  async beginTurn(turn: string, options?: { message?: string }): Promise<Workspace> {
    await this.#post("/begin-turn", { ...options, turn });
    return this.withTurn(turn);
  }

  /** A view of the files as they were. It only reads files and forks. */
  at(revision: t.Revision): Workspace {
    return new Workspace({ ...this.#handle, at: revision });
  }

  /** A file's bytes. */
  async read(path: string): Promise<Buffer> {
    return this.#handle.transport.bytes(this.#download(path));
  }

  /** A file's bytes, a piece at a time. */
  async *readStream(path: string): AsyncGenerator<Buffer, void> {
    const response = await this.#handle.transport.stream(this.#download(path));
    try {
      for await (const chunk of response) yield chunk as Buffer;
    } catch (cause) {
      throw lostConnection(cause);
    }
  }

  /** The file, decoded. A binary one is a `NotTextError`. */
  async readText(path: string, options: { encoding?: string } = {}): Promise<string> {
    return (await this.readLines(path, options)).text;
  }

  /** `limit` lines with their endings, after skipping `offset`. */
  readLines(path: string, options: { offset?: number; limit?: number; encoding?: string } = {}): Promise<t.Lines> {
    return this.#getFiles("/text", { ...options, path, documents: this.#handle.documents });
  }

  /** Creates or replaces a file, and its parents. A stream is sent once, with no retry. */
  write(path: string, content: o.Content | AsyncIterable<o.Content>, options?: o.WriteOptions) {
    return this.#upload("PUT", path, content, options);
  }

  /** Adds to the end of a file, which is created if need be. */
  append(path: string, content: o.Content | AsyncIterable<o.Content>, options?: o.WriteOptions) {
    return this.#upload("POST", path, content, options);
  }

  /** Replaces text atomically, so that parallel edits of one file all survive. */
  edit(path: string, find: string, replace: string, options?: o.EditOptions): Promise<t.Step> {
    return this.#post("/edit", editFields(path, find, replace, options));
  }

  /** Moves a file or directory. */
  rename(from: string, to: string, options?: { overwrite?: boolean }): Promise<t.Step> {
    return this.#post("/rename", { ...options, from, to });
  }

  /** Copies a file or directory. */
  copy(from: string, to: string, options?: { overwrite?: boolean }): Promise<t.Step> {
    return this.#post("/copy", { ...options, from, to });
  }

  /** Deletes a file or an empty directory; with `recursive`, a full one too. */
  async delete(path: string, options?: { recursive?: boolean }): Promise<t.Step> {
    return this.#change({ method: "DELETE", route: fileRoute(path), query: options });
  }

  /** Creates a directory and its parents. */
  mkdir(path: string): Promise<t.Step> {
    return this.#post("/mkdir", { path });
  }

  /** Updates an existing path's time. */
  touch(path: string): Promise<t.Step> {
    return this.#post("/touch", { path });
  }

  /** Describes a path. With `follow: false`, a symlink is described itself. */
  stat(path: string, options?: { follow?: boolean }): Promise<t.FileInfo> {
    return this.#getFiles("/stat", { ...options, path });
  }

  /** Whether a file or directory is there. */
  async exists(path: string): Promise<boolean> {
    return (await ifPresent(this.stat(path))) !== undefined;
  }

  /** Where a symlink points. */
  async readLink(path: string): Promise<string> {
    const { target } = await this.#getFiles<{ target: string | null }>("/stat", { path, follow: false });
    if (target === null) throw failure("invalid_input", `${path} is not a symlink`, [path]);
    return target;
  }

  /** The absolute path with symlinks followed. It need not exist. */
  async realPath(path: string): Promise<string> {
    return (await this.#getFiles<{ path: string }>("/real-path", { path })).path;
  }

  /** A directory's entries. */
  list(path = "/", options?: { recursive?: boolean }): Promise<t.FileInfo[]> {
    return this.#entries("/list", { ...options, path });
  }

  /** The files under `path` that match. A pattern without `/` matches at any depth, unless `anchored`. */
  glob(pattern: string, options?: { path?: string; anchored?: boolean }): Promise<t.FileInfo[]> {
    return this.#entries("/glob", { ...options, pattern });
  }

  /** Lines that match a regular expression. */
  grep(pattern: string, options?: o.GrepOptions): Promise<t.GrepResult> {
    return this.#getFiles("/grep", { ...options, pattern, documents: this.#handle.documents });
  }

  /** Files ranked by how well they match some words. */
  search(
    query: string,
    options?: { path?: string; glob?: string; limit?: number; mode?: "bm25" | "vector" | "hybrid" },
  ): Promise<t.SearchResult> {
    return this.#getFiles("/search", { ...options, query, documents: this.#handle.documents });
  }

  /** Records, newest first. */
  async log({ limit = Infinity, before, ...filter }: o.LogOptions = {}): Promise<t.HistoryRecord[]> {
    const all: t.HistoryRecord[] = [];
    while (all.length < limit) {
      const page = { limit: Math.min(limit - all.length, LOG_PAGE), before: all.at(-1)?.seq ?? before };
      const { records } = await this.#get<{ records: t.HistoryRecord[] }>("/log", { ...filter, ...page });
      if (records.length === 0) break;
      all.push(...records);
    }
    return all;
  }

  /** Every record that changed a path, newest first. */
  history(path: string): Promise<t.HistoryRecord[]> {
    return this.log({ path });
  }

  /** How files differ between two states; by default, over the last step. */
  async diff(options: o.DiffOptions = {}) {
    const all: t.FileDiff[] = [];
    for (;;) {
      const query = { ...diffQuery(options), after: all.at(-1)?.change.path };
      const page = await this.#get<{ files: t.FileDiff[]; truncated: boolean }>("/diff", query);
      all.push(...page.files);
      if (!page.truncated || page.files.length === 0) return all;
    }
  }

  /** A step, a turn or an actor's steps, with their net change. */
  async show(options: o.ShowOptions = {}): Promise<t.Changeset> {
    type Page = t.Changeset & { truncated: boolean };
    const { truncated: isCut, ...shown } = await this.#get<Page>("/show", diffQuery(options));
    let truncated = isCut;
    // Other steps may be made between two pages, and must not change what is shown.
    const newest = shown.steps.at(-1);
    if (newest && options.ofTurn === undefined && options.ofActor === undefined) {
      options = { ...options, revision: newest.seq };
    } else if (newest?.turn && options.ofTurn === "last" && newest.turn !== "last") {
      options = { ...options, ofTurn: newest.turn, ofActor: newest.actor ?? undefined };
    }
    while (truncated) {
      const page = await this.#get<Page>("/show", { ...diffQuery(options), after: shown.files.at(-1)?.change.path });
      shown.files.push(...page.files);
      truncated = page.truncated;
    }
    return shown;
  }

  /** Each line of a text file, with the step that wrote it. */
  async blame(path: string): Promise<t.BlameLine[]> {
    type Page = { lines: t.BlameLine[]; totalLines: number; at: number };
    const { lines, totalLines, at } = await this.#getFiles<Page>("/blame", { path });
    const version = this.at(this.#handle.at ?? at);
    while (lines.length < totalLines) {
      lines.push(...(await version.#getFiles<Page>("/blame", { path, offset: lines.length })).lines);
    }
    return lines;
  }

  /** Turns with their prompts and totals, newest first. */
  async turns({ limit = Infinity, before, ...filter }: o.LogOptions = {}): Promise<t.TurnSummary[]> {
    const all: t.TurnSummary[] = [];
    while (all.length < limit) {
      const page = { limit: Math.min(limit - all.length, LOG_PAGE), before: all.at(-1)?.seq ?? before };
      const { turns } = await this.#get<{ turns: t.TurnSummary[] }>("/turns", { ...filter, ...page });
      all.push(...turns);
      if (turns.length < page.limit) break;
    }
    return all;
  }

  /** The records that `log` would give, as patches for `git am`: one for each turn. */
  async mbox(options?: o.LogOptions): Promise<Buffer> {
    return this.#handle.transport.bytes({ method: "GET", route: this.#liveRoute("/mbox"), query: options });
  }

  /** Takes back the last step, the last change to one path, or one actor's last step. */
  async undo(options?: o.UndoOptions): Promise<t.Step> {
    return this.#post("/undo", pathOption(options));
  }

  /** Takes back the last undo: of everything, of one path or by one actor. */
  async redo(options?: o.UndoOptions): Promise<t.Step> {
    return this.#post("/redo", pathOption(options));
  }

  /** Takes back some steps, and keeps the ones after them. */
  revert(
    selection: { records: readonly number[] } | { ofTurn: string; ofActor?: string } | { ofActor: string },
    options?: o.MergeOptions,
  ) {
    return this.#post("/revert", { ...options, ...selection });
  }

  /** Returns the files to where they were when a turn began. */
  rewind(turn: string): Promise<t.Step> {
    return this.#post("/rewind", { turn });
  }

  /** Puts every file, or one path, back as it was. `follow` finds a renamed one's old name. */
  restore(to: t.Revision, options?: { path?: string; follow?: boolean }): Promise<t.Step> {
    return this.#post("/restore", { ...options, to });
  }

  /** Names the present state, of everything or of one path. */
  checkpoint(name: string, options?: { path?: string }): Promise<t.Step> {
    return this.#post("/checkpoint", { ...options, name });
  }

  /** Forgets a checkpoint's name. */
  deleteCheckpoint(name: string): Promise<t.Step> {
    return this.#post("/delete-checkpoint", { name });
  }

  /** Every checkpoint. */
  async checkpoints(): Promise<t.Checkpoint[]> {
    return (await this.#get<{ checkpoints: t.Checkpoint[] }>("/checkpoints")).checkpoints;
  }

  /** Makes `namespace` from the files that this handle sees. */
  async fork(namespace: string): Promise<Workspace> {
    return this.#fork(namespace);
  }

  /** As `fork`, but fails with `not_found` if this namespace does not exist. */
  async forkExisting(namespace: string): Promise<Workspace> {
    return this.#fork(namespace, true);
  }

  async #fork(namespace: string, mustExist?: true): Promise<Workspace> {
    const { at, ...newest } = this.#handle;
    await new Workspace(newest).#post("/fork", { namespace, at, mustExist });
    return new Workspace({ ...newest, namespace });
  }

  /** Brings in the changes of the namespace `other`. */
  merge(other: string, options?: o.MergeOptions): Promise<t.Step> {
    return this.#post("/merge", { ...options, from: other });
  }

  /** The namespace's size. */
  usage(): Promise<t.Usage> {
    return this.#get("");
  }

  /** Deletes the namespace with its history. This cannot be undone, and is not retried. */
  deleteNamespace(): Promise<t.Usage> {
    const anonymous = new Workspace({ ...this.#handle, actor: undefined, turn: undefined, message: undefined });
    return anonymous.#change({ method: "DELETE", route: "", keyless: true, slow: true });
  }

  /** Commits what `build` gathers as one step. If it throws, nothing is committed. */
  async transaction(build: (transaction: Transaction) => unknown): Promise<t.Step> {
    const transaction = new Transaction(this);
    await build(transaction);
    return this.#post("/batch", { operations: transaction.finish() });
  }

  /** Resolves once the watch is in place: no later record is missed, even over a reconnection. */
  async watch(options: o.WatchOptions = {}): Promise<Watch> {
    return Watch.start(this.#handle.transport, this.#liveRoute("/events"), options);
  }

  /** Runs a bash script, or a program with its arguments, on the files at `/workspace`. */
  exec(command: string | readonly string[], { signal, ...options }: o.ExecOptions = {}) {
    const json = toJson({ ...options, [typeof command === "string" ? "script" : "command"]: command });
    return this.#change<t.ExecResult>({ method: "POST", route: "/exec", json, slow: true, signal });
  }

  /** The agent tools' definitions. */
  async tools(options?: o.ToolOptions): Promise<t.ToolDefinition[]> {
    const query = { ...this.#toolQuery(options), format: "mcp" };
    return (await this.#get<{ tools: t.ToolDefinition[] }>("/tools", query)).tools;
  }

  /** A description of the files and the tools, for a system prompt. */
  async manifest(options?: o.ToolOptions): Promise<string> {
    return (await this.#get<{ text: string }>("/manifest", this.#toolQuery(options))).text;
  }

  /** Calls a tool by the name that `tools` gave for the same options. */
  async callTool(name: string, args: unknown, options?: o.ToolOptions & { signal?: AbortSignal }) {
    return this.#change<t.ToolResult>({
      method: "POST",
      route: `/tools/${encode(name)}`,
      query: this.#toolQuery(options),
      json: JSON.stringify(args ?? {}),
      slow: true,
      signal: options?.signal,
    });
  }

  #toolQuery({ profile, prefix, enable = this.#handle.enable }: o.ToolOptions = {}) {
    const added = this.#handle.documents ? ["documents"] : [];
    return { profile, prefix, enable: enable?.concat(added).join(",") };
  }

  #route(route: string): string {
    return `/v1/namespaces/${encode(this.namespace)}${route}`;
  }

  /** For a route that knows only the present. */
  #liveRoute(route: string): string {
    const { at } = this.#handle;
    if (at !== undefined) throw failure("unsupported", `the view at ${at} only reads files and forks`);
    return this.#route(route);
  }

  #download(path: string): Request {
    return { method: "GET", route: this.#route(fileRoute(path)), query: { at: this.#handle.at } };
  }

  async #upload(method: "PUT" | "POST", path: string, content: Request["content"], query?: object) {
    const slow = typeof content !== "string" && !(content instanceof Uint8Array);
    if (slow && !(Symbol.asyncIterator in Object(content))) {
      throw failure("invalid_input", "content must be a string, bytes or a stream of them", [path]);
    }
    return this.#change<t.Step>({ method, route: fileRoute(path), query, content, slow });
  }

  async #get<T>(route: string, query?: object): Promise<T> {
    return this.#handle.transport.json({ method: "GET", route: this.#liveRoute(route), query });
  }

  async #getFiles<T>(route: string, query: object): Promise<T> {
    const { transport, at } = this.#handle;
    return transport.json({ method: "GET", route: this.#route(route), query: { ...query, at } });
  }

  async #entries(route: string, query: object): Promise<t.FileInfo[]> {
    type Page = { entries: t.FileInfo[]; cursor: string | null };
    const all: t.FileInfo[] = [];
    let after: string | null = null;
    do {
      const page: Page = await this.#getFiles(route, { ...query, after });
      all.push(...page.entries);
      after = page.cursor;
    } while (after);
    return all;
  }

  #post(route: string, body: object): Promise<t.Step> {
    return this.#change({ method: "POST", route, json: toJson(body) });
  }

  async #change<T>(request: Request): Promise<T> {
    const { transport, actor, turn, message, at } = this.#handle;
    if (at !== undefined) throw failure("permission_denied", `the view at ${at} is read-only`);
    const query = { ...request.query, actor, turn, message };
    return transport.json({ ...request, route: this.#route(request.route), query });
  }
}
