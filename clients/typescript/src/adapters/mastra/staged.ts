// Mastra's own `apply_patch` and `ast_edit`, with their writes held back and committed as one step.
import * as mastra from "@mastra/core/workspace";
import { ConflictError } from "../../errors.js";
import { sleep } from "../../http/waiting.js";
import { Transaction } from "../../workspace/transaction.js";
import type { Workspace } from "../../workspace/workspace.js";
import { CairnFilesystem } from "./filesystem.js";

/** In each round of a race one writer wins, so about this many can edit one file at once. */
const ATTEMPTS = 64;
const MAX_BACKOFF_MS = 50;

/** Has only what those two tools use. Its commit fails if anything that they looked at has changed. */
export class StagedFilesystem extends CairnFilesystem {
  readonly #transaction: Transaction;
  readonly #changed: string[] = [];

  constructor(files: Workspace) {
    super(files);
    this.#transaction = new Transaction(files.handle);
  }

  override async stat(path: string): Promise<mastra.FileStat> {
    await this.#require(path);
    return super.stat(path);
  }

  override async readFile(path: string, options?: mastra.ReadOptions): Promise<string | Buffer> {
    await this.#require(path);
    return super.readFile(path, options);
  }

  override async writeFile(
    path: string,
    content: mastra.FileContent,
    options: mastra.WriteOptions = {},
  ): Promise<void> {
    const { expectedMtime, mimeType } = options;
    const modifiedAt = expectedMtime && (await this.stat(path)).modifiedAt;
    // The time may be that of an earlier call's read, which the commit knows nothing of.
    if (expectedMtime && modifiedAt && modifiedAt.getTime() !== expectedMtime.getTime()) {
      throw new mastra.StaleFileError(path, expectedMtime, modifiedAt);
    }
    this.#transaction.write(path, content, { mimeType });
    this.#changed.push(path);
  }

  override deleteFile(path: string): Promise<void> {
    this.#transaction.delete(path);
    this.#changed.push(path);
    return Promise.resolve();
  }

  async commitChanges(): Promise<void> {
    if (this.#changed.length > 0) await this.commit(this.#transaction, this.#changed.join(", "));
  }

  /** A path that cannot be looked at fails again in the read that follows, with Mastra's own error. */
  async #require(path: string): Promise<void> {
    await this.#transaction.exists(path).catch(async (error: unknown) => {
      await super.stat(path);
      throw error;
    });
  }
}

/** Runs the tool again, on the new content, whenever another writer comes first. */
export async function runAtomically(
  name: mastra.WorkspaceToolName,
  files: Workspace,
  input: unknown,
  contextFor: (filesystem: CairnFilesystem) => object,
) {
  for (let attempt = 1; ; attempt++) {
    const filesystem = new StagedFilesystem(files);
    // Mastra exports these tools only by way of a workspace.
    const tools = await mastra.createWorkspaceTools(
      new mastra.Workspace({ filesystem, tools: { enabled: false, [name]: { enabled: true } } }),
    );
    try {
      const output: unknown = await tools[name].execute(input, contextFor(filesystem));
      await filesystem.commitChanges();
      return output;
    } catch (error) {
      const isOvertaken = error instanceof ConflictError || error instanceof mastra.StaleFileError;
      if (!isOvertaken || attempt === ATTEMPTS) throw error;
    }
    await sleep(Math.random() * MAX_BACKOFF_MS);
  }
}
