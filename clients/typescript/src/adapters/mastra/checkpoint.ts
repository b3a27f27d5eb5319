import { AlreadyExistsError } from "../../errors.js";
import { ifPresent } from "../../workspace/lookup.js";
import type { Store } from "../../store/store.js";
import type { Workspace } from "../../workspace/workspace.js";

const DIGITS = 12;

/**
 * Mastra's checkpoint is shared between sandboxes and replaced by each snapshot. Here it is the
 * newest of a numbered series of forks, so that a crash or a race never leaves it missing.
 */
export class SharedCheckpoint {
  readonly #store: Store;
  readonly #prefix: string;

  constructor(store: Store, prefix: string, name: string) {
    this.#store = store;
    this.#prefix = `${prefix}checkpoint/${encodeURIComponent(name)}/`;
  }

  async save(files: Workspace): Promise<void> {
    for (;;) {
      const earlier = await this.#series();
      const number = Number(earlier.at(-1)?.slice(this.#prefix.length) ?? 0) + 1;
      if (!(await forkIfNew(files, this.#prefix + String(number).padStart(DIGITS, "0")))) continue;
      await Promise.all(earlier.map((name) => ifPresent(this.#store.workspace(name).deleteNamespace())));
      return;
    }
  }

  /** Starts `namespace` from the checkpoint, unless it exists. Returns false if none was saved. */
  async seed(namespace: string): Promise<boolean> {
    for (;;) {
      const newest = (await this.#series()).at(-1);
      if (newest === undefined) return false;
      const saved = this.#store.workspace(newest);
      // If a snapshot deletes it meanwhile, a fork at its head fails. A plain one would be empty.
      const { head, records } = await saved.usage();
      if (records > 0 && (await ifPresent(forkIfNew(saved.at(head), namespace))) !== undefined) return true;
    }
  }

  async #series(): Promise<string[]> {
    const names = await this.#store.namespaces({ prefix: this.#prefix });
    return names.filter((name) => /^\d+$/.test(name.slice(this.#prefix.length)));
  }
}

async function forkIfNew(files: Workspace, name: string): Promise<boolean> {
  try {
    await files.fork(name);
    return true;
  } catch (error) {
    if (error instanceof AlreadyExistsError) return false;
    throw error;
  }
}
