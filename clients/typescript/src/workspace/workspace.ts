import type * as t from "../models.js";
import type * as o from "../options.js";
import type { Settings, Turn } from "./handle.js";
import { ToolMethods } from "./methods/tools.js";
import { joined } from "./policy.js";

/** A handle on one namespace. It costs nothing to make, and each change is one undoable step. */
export class Workspace extends ToolMethods {
  /** The namespace's name. */
  get namespace(): string {
    return this.handle.settings.namespace;
  }

  /** A handle whose changes are recorded as this actor's. */
  withActor(actor: string): Workspace {
    return this.#with({ actor });
  }

  /** A handle whose changes belong to this turn. */
  withTurn(turn: string): Workspace {
    return this.#with({ turn });
  }

  /** A handle whose changes say why they were made. */
  withMessage(message: string): Workspace {
    return this.#with({ message });
  }

  /** A handle whose text reads, greps and searches see the text of PDF and Office files. */
  withDocuments(): Workspace {
    return this.#with({ documents: true });
  }

  /**
   * A handle for a model: the server's policy, and this one on top of it, bind its file methods and
   * commands as well as its tools. It refuses the methods that no policy can govern, such as `undo`.
   */
  withPolicy(policy: o.Policy = {}): Workspace {
    return this.#with({ policy: joined(this.handle.settings.policy, policy) });
  }

  /**
   * A handle whose calls that need approval are put to `approver`. With `"reviewer"`, a tool call
   * waits for the review page or `decide`, as it does by default on a server that is not private.
   */
  withApprover(approver: o.Approver | "reviewer"): Workspace {
    return this.#with({ approver });
  }

  /** A handle whose tool calls pass through `middleware`. The first is the outermost. */
  withMiddleware(...middleware: o.Middleware[]): Workspace {
    return this.#with({ middleware: [...(this.handle.settings.middleware ?? []), ...middleware] });
  }

  /** A handle whose changes are worked out and not committed. With `diff`, each result has the changed lines. */
  dryRun({ diff }: { diff?: boolean } = {}): Workspace {
    return this.#with({ dryRun: true, diff: diff || undefined });
  }

  /** A handle whose changes fail with a `ConflictError` unless the newest record has this number. */
  ifHead(seq: number): Workspace {
    return this.#with({ ifHead: seq });
  }

  /** A view of the files as they were. It only reads files and forks. */
  at(revision: t.Revision): Workspace {
    return this.#with({ at: revision });
  }

  /** Marks the point that `rewind` returns to, and gives a handle that records the turn. `message` is its prompt. */
  async beginTurn(turn: string, options?: { message?: string }): Promise<Workspace> {
    await this.handle.call("beginTurn", { body: { ...options, turn } });
    return this.withTurn(turn);
  }

  /** Makes `namespace` from the files that this handle sees. */
  async fork(namespace: string): Promise<Workspace> {
    await this.createFork(namespace);
    return this.#with({ namespace, at: undefined });
  }

  /** As `fork`, but fails with `not_found` if this namespace does not exist. */
  async forkExisting(namespace: string): Promise<Workspace> {
    await this.createFork(namespace, { mustExist: true });
    return this.#with({ namespace, at: undefined });
  }

  /** As `fork`, but gives the fork's first step in place of a handle. */
  createFork(namespace: string, options?: { mustExist?: boolean }): Promise<t.Forked> {
    const body = { ...options, namespace, at: this.handle.settings.at };
    return this.handle.with({ at: undefined }).call("fork", { body });
  }

  /** @internal The handle that an adapter uses for a model's calls. */
  forModel(frameworkTurn?: Turn): Workspace {
    return (frameworkTurn ? this.#with({ frameworkTurn }) : this).withPolicy();
  }

  #with(changes: Partial<Settings>): Workspace {
    return new Workspace(this.handle.with(changes));
  }
}
