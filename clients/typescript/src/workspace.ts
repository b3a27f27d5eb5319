import { failure } from "./failure.js";
import { ifPresent } from "./lookup.js";
import { Transaction } from "./transaction.js";
import { lostConnection, type Request, type Transport } from "./transport.js";
import type * as t from "./types.js";
import { Watch } from "./watch.js";
import { encode, fileRoute, toJson } from "./wire.js";

const LOG_PAGE = 100;

interface Handle {
  transport: Transport;
  namespace: string;
  actor?: string;
  turn?: string;
  at?: t.Revision;
  /** What `enable` is when the caller gives none; `undefined` leaves it to the server. */
  enable?: readonly string[];
}

/** A handle on one namespace. It costs nothing to make, and each change is one undoable step. */
export class Workspace {
  readonly #handle: Handle;

  /** @internal */
  constructor(handle: Handle) {
    this.#handle = handle;
  }

  get namespace(): string {
    return this.#handle.namespace;
  }

  withActor(actor: string): Workspace {
    return new Workspace({ ...this.#handle, actor });
  }

  withTurn(turn: string): Workspace {
    return new Workspace({ ...this.#handle, turn });
  }

  /** Marks the point that `rewind` returns to, and gives a handle that records the turn. */
  async beginTurn(turn: string): Promise<Workspace> {
    await this.#post("/begin-turn", { turn });
    return this.withTurn(turn);
  }

  /** The files as they were, read-only. */
  at(revision: t.Revision): Workspace {
    return new Workspace({ ...this.#handle, at: revision });
  }

  async read(path: string): Promise<Buffer> {
    return this.#handle.transport.bytes(this.#download(path));
  }

  async *readStream(path: string): AsyncGenerator<Buffer, void> {
    const response = await this.#handle.transport.stream(this.#download(path));
    try {
      for await (const chunk of response) yield chunk as Buffer;
    } catch (cause) {
      throw lostConnection(cause);
    }
  }

  /** The file, decoded. A binary one is a `NotTextError`. */
  async readText(path: string): Promise<string> {
    return (await this.readLines(path)).text;
  }

  /** `limit` lines with their endings, after skipping `offset`. */
  readLines(path: string, options: { offset?: number; limit?: number } = {}): Promise<t.Lines> {
    return this.#getFiles("/text", { ...options, path });
  }

  /** Creates or replaces a file, and its parents. A stream is sent once, with no retry. */
  write(path: string, content: t.Content | AsyncIterable<t.Content>, options?: t.WriteOptions) {
    return this.#upload("PUT", path, content, options);
  }

  append(path: string, content: t.Content | AsyncIterable<t.Content>, options?: t.WriteOptions) {
    return this.#upload("POST", path, content, options);
  }

  /** Replaces text atomically, so that parallel edits of one file all survive. */
  edit(path: string, edits: t.Edit | readonly t.Edit[], options?: { ifVersion?: number }) {
    return this.#post("/edit", { ...options, path, edits: [edits].flat() });
  }

  rename(from: string, to: string, options?: { overwrite?: boolean }): Promise<t.Step> {
    return this.#post("/rename", { ...options, from, to });
  }

  copy(from: string, to: string, options?: { overwrite?: boolean }): Promise<t.Step> {
    return this.#post("/copy", { ...options, from, to });
  }

  async delete(path: string, options?: { recursive?: boolean }): Promise<t.Step> {
    return this.#change({ method: "DELETE", route: fileRoute(path), query: options });
  }

  mkdir(path: string): Promise<t.Step> {
    return this.#post("/mkdir", { path });
  }

  touch(path: string): Promise<t.Step> {
    return this.#post("/touch", { path });
  }

  stat(path: string, options?: { follow?: boolean }): Promise<t.FileStat> {
    return this.#getFiles("/stat", { ...options, path });
  }

  async exists(path: string): Promise<boolean> {
    return (await ifPresent(this.stat(path))) !== undefined;
  }

  /** The absolute path with symlinks followed. It need not exist. */
  async resolve(path: string): Promise<string> {
    return (await this.#getFiles<{ path: string }>("/resolve", { path })).path;
  }

  list(path = "/", options?: { recursive?: boolean }): Promise<t.FileInfo[]> {
    return this.#entries("/list", { ...options, path });
  }

  glob(pattern: string, options?: { path?: string; anchored?: boolean }): Promise<t.FileInfo[]> {
    return this.#entries("/glob", { ...options, pattern });
  }

  grep(pattern: string, options?: t.GrepOptions): Promise<t.GrepResult> {
    return this.#getFiles("/grep", { ...options, pattern });
  }

  /** Passages ranked by relevance. */
  async search(query: string, options?: { path?: string; glob?: string; limit?: number }) {
    return (await this.#getFiles<{ hits: t.SearchHit[] }>("/search", { ...options, query })).hits;
  }

  /** Records, newest first. */
  async log({ limit = LOG_PAGE, before, ...filter }: t.LogOptions = {}) {
    const all: t.HistoryRecord[] = [];
    for (;;) {
      const page = { limit: Math.min(limit - all.length, LOG_PAGE), before: all.at(-1)?.seq ?? before };
      const { records } = await this.#get<{ records: t.HistoryRecord[] }>("/log", { ...filter, ...page });
      all.push(...records);
      if (records.length < page.limit || all.length >= limit) return all;
    }
  }

  /** Every record that changed a path, newest first. */
  history(path: string): Promise<t.HistoryRecord[]> {
    return this.log({ path, limit: Infinity });
  }

  async diff(options?: { from?: t.Revision; to?: t.Revision; path?: string; context?: number }) {
    const all: t.FileDiff[] = [];
    for (;;) {
      const query = { ...options, after: all.at(-1)?.change.path };
      const page = await this.#get<{ files: t.FileDiff[]; truncated: boolean }>("/diff", query);
      all.push(...page.files);
      if (!page.truncated || page.files.length === 0) return all;
    }
  }

  undo(path?: string): Promise<t.Step> {
    return this.#post("/undo", { path });
  }

  redo(path?: string): Promise<t.Step> {
    return this.#post("/redo", { path });
  }

  /** Takes back some steps, and keeps the ones after them. */
  revert(selection: { records: readonly number[] } | { turn: string } | { actor: string }) {
    return this.#post("/revert", selection);
  }

  /** Returns the files to where they were when a turn began. */
  rewind(turn: string): Promise<t.Step> {
    return this.#post("/rewind", { turn });
  }

  restore(to: t.Revision, options?: { path?: string }): Promise<t.Step> {
    return this.#post("/restore", { ...options, to: String(to) });
  }

  checkpoint(name: string, options?: { path?: string }): Promise<t.Step> {
    return this.#post("/checkpoint", { ...options, name });
  }

  deleteCheckpoint(name: string): Promise<t.Step> {
    return this.#post("/delete-checkpoint", { name });
  }

  async checkpoints(): Promise<t.Checkpoint[]> {
    return (await this.#get<{ checkpoints: t.Checkpoint[] }>("/checkpoints")).checkpoints;
  }

  /** Makes the namespace `name` from the files that this handle sees. */
  async fork(name: string): Promise<Workspace> {
    const { at, ...newest } = this.#handle;
    await new Workspace(newest).#post("/fork", { name, at: at?.toString() });
    return new Workspace({ ...newest, namespace: name });
  }

  /** Brings in what changed in a fork. */
  merge(from: Workspace | string): Promise<t.Step> {
    return this.#post("/merge", { from: typeof from === "string" ? from : from.namespace });
  }

  usage(): Promise<t.Usage> {
    return this.#get("");
  }

  /** Deletes the namespace with its history. This cannot be undone, and is not retried. */
  deleteNamespace(): Promise<t.Usage> {
    const anonymous = new Workspace({ ...this.#handle, actor: undefined, turn: undefined });
    return anonymous.#change({ method: "DELETE", route: "", keyless: true, slow: true });
  }

  /** Commits what `build` gathers as one step. If it throws, nothing is committed. */
  async transaction(build: (transaction: Transaction) => unknown): Promise<t.Step> {
    const transaction = new Transaction(this);
    await build(transaction);
    return this.#post("/batch", { operations: transaction.finish() });
  }

  /** Resolves once the watch is in place: no later record is missed, even over a reconnection. */
  async watch(options: t.WatchOptions = {}): Promise<Watch> {
    return Watch.start(this.#handle.transport, this.#route("/events"), options);
  }

  /** Runs a bash script, or a program with its arguments, on the files at `/workspace`. */
  exec(command: string | readonly string[], { signal, ...options }: t.ExecOptions = {}) {
    const json = toJson({ ...options, [typeof command === "string" ? "script" : "command"]: command });
    return this.#change<t.ExecResult>({ method: "POST", route: "/exec", json, slow: true, signal });
  }

  async tools(options?: t.ToolOptions): Promise<t.ToolDefinition[]> {
    const query = { ...this.#toolQuery(options), format: "mcp" };
    return (await this.#get<{ tools: t.ToolDefinition[] }>("/tools", query)).tools;
  }

  /** A description of the files and the tools, for a system prompt. */
  async manifest(options?: t.ToolOptions): Promise<string> {
    return (await this.#get<{ text: string }>("/manifest", this.#toolQuery(options))).text;
  }

  /** Calls a tool by the name that `tools` gave for the same options. */
  async callTool(name: string, input: unknown, options?: t.ToolOptions & { signal?: AbortSignal }) {
    return this.#change<t.ToolResult>({
      method: "POST",
      route: `/tools/${encode(name)}`,
      query: this.#toolQuery(options),
      json: JSON.stringify(input ?? {}),
      slow: true,
      signal: options?.signal,
    });
  }

  #toolQuery({ profile, prefix, enable = this.#handle.enable }: t.ToolOptions = {}) {
    return { profile, prefix, enable: enable?.join(",") };
  }

  #route(route: string): string {
    return `/v1/namespaces/${encode(this.namespace)}${route}`;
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
    return this.#handle.transport.json({ method: "GET", route: this.#route(route), query });
  }

  #getFiles<T>(route: string, query: object): Promise<T> {
    return this.#get(route, { ...query, at: this.#handle.at });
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
    const { transport, actor, turn, at } = this.#handle;
    if (at !== undefined) throw failure("permission_denied", `the view at ${at} is read-only`);
    const query = { ...request.query, actor, turn };
    return transport.json({ ...request, route: this.#route(request.route), query });
  }
}
