// A filesystem is told neither the agent's turn nor where a tool's call begins and ends. A tool hook knows both.
import { RequestContext } from "@mastra/core/request-context";
import {
  WORKSPACE_TOOLS,
  type Workspace,
  type WorkspaceToolHookContext,
  type WorkspaceToolHooks,
  type WorkspaceToolsConfig,
} from "@mastra/core/workspace";
import type { Turn } from "../../workspace/handle.js";
import { lastUserMessage, Turns } from "../turns.js";
import { TURN, type CommandOptions } from "./commands.js";
import { edit } from "./edit.js";
import { CairnFilesystem } from "./filesystem.js";
import { CairnSandbox } from "./sandbox.js";
import { runAtomically, StagedFilesystem } from "./staged.js";

const { EDIT_FILE, APPLY_PATCH, AST_EDIT, WRITE_FILE, DELETE, MKDIR } = WORKSPACE_TOOLS.FILESYSTEM;
const { EXECUTE_COMMAND } = WORKSPACE_TOOLS.SANDBOX;
/** These read and then write, so parallel agents would lose each other's work. */
const EDITING: string[] = [EDIT_FILE, APPLY_PATCH, AST_EDIT];
const WRITING: string[] = [...EDITING, WRITE_FILE, DELETE, MKDIR];

interface CallContext {
  requestContext?: RequestContext;
  workspace?: Workspace;
  runId?: string;
  /** An agent makes a context for each call. Any other caller may share one, which must then be left as it is. */
  agent?: { messages?: unknown[]; getMessages?: () => readonly unknown[] };
}

type TurnOf = (namespace: string) => Turn;

/** `target` with some properties replaced. Its methods still reach its private fields. */
function overriding<T extends object>(target: T, replaced: object): T {
  return new Proxy(target, {
    get(_, key) {
      const value: unknown = Object.hasOwn(replaced, key) ? Reflect.get(replaced, key) : Reflect.get(target, key);
      return typeof value === "function" ? (value.bind(target) as unknown) : value;
    },
  });
}

function sandboxInTurn(sandbox: CairnSandbox, turn: TurnOf): CairnSandbox {
  const inTurn = (options?: CommandOptions): CommandOptions => ({ ...options, [TURN]: turn });
  const spawn = (command: string, options?: CommandOptions) => sandbox.processes.spawn(command, inTurn(options));
  return overriding(sandbox, {
    executeCommand: (command: string, args?: string[], options?: CommandOptions) =>
      sandbox.executeCommand(command, args, inTurn(options)),
    processes: overriding(sandbox.processes, { spawn }),
  });
}

class Hooks {
  readonly #turns = new Turns();
  readonly #staged = new WeakMap<object, StagedFilesystem>();

  constructor(
    private readonly owner: () => Workspace,
    private readonly tools: WorkspaceToolsConfig,
  ) {}

  before: WorkspaceToolHooks["beforeToolCall"] = async (call) => {
    const verdict = await this.tools.hooks?.beforeToolCall?.(call);
    if (verdict?.proceed === false) return verdict;
    if (call.workspaceToolName === EXECUTE_COMMAND) await this.#beforeCommand(call.context as CallContext);
    return WRITING.includes(call.workspaceToolName) ? this.#beforeWrite(call) : verdict;
  };

  after: WorkspaceToolHooks["afterToolCall"] = async (call) => {
    const staged = this.#staged.get(call.context as object);
    if (staged && call.error === undefined)
      await this.#reporting(call, () => staged.commitChanges().then(() => call.output));
    else await this.tools.hooks?.afterToolCall?.(call);
  };

  #turnOf({ agent, runId }: CallContext): TurnOf | undefined {
    const { id = runId, prompt } = lastUserMessage(agent?.getMessages?.() ?? agent?.messages ?? []);
    return agent && id ? (namespace) => this.#turns.get(namespace, id, prompt) : undefined;
  }

  async #beforeCommand(context: CallContext): Promise<void> {
    const { requestContext = new RequestContext(), workspace = this.owner() } = context;
    const turn = this.#turnOf(context);
    const sandbox = turn && (await workspace.resolveSandbox({ requestContext }));
    if (turn && sandbox instanceof CairnSandbox)
      context.workspace = overriding(workspace, { sandbox: sandboxInTurn(sandbox, turn) });
  }

  async #beforeWrite(call: WorkspaceToolHookContext) {
    const { workspaceToolName: name, input } = call;
    const context = call.context as CallContext;
    const { requestContext = new RequestContext(), workspace = this.owner() } = context;
    const resolved = await workspace.resolveFilesystem({ requestContext });
    if (!(resolved instanceof CairnFilesystem)) return;
    const files = await resolved.files(this.#turnOf(context));

    const rule = this.tools[name]?.requireReadBeforeWrite;
    const facts = {
      args: input as Record<string, unknown>,
      requestContext: Object.fromEntries(requestContext.entries()),
      workspace,
    };
    if (EDITING.includes(name) && !(typeof rule === "function" ? await rule(facts) : rule)) {
      const contextFor = (filesystem: CairnFilesystem) => ({
        ...context,
        workspace: overriding(workspace, { filesystem }),
      });
      const run = () =>
        name === EDIT_FILE ? edit(new CairnFilesystem(files), input) : runAtomically(name, files, input, contextFor);
      return { proceed: false as const, output: await this.#reporting(call, run) };
    }

    // Only Mastra's own call knows what was read. Its write then names that time, and so loses nothing.
    if (!context.agent) return;
    const filesystem = name === APPLY_PATCH ? new StagedFilesystem(files) : new CairnFilesystem(files);
    if (filesystem instanceof StagedFilesystem) this.#staged.set(context, filesystem);
    context.workspace = overriding(workspace, { filesystem });
  }

  /** Tells the application's hook how `work` ended, which Mastra would not. */
  async #reporting(call: WorkspaceToolHookContext, work: () => Promise<unknown>): Promise<unknown> {
    const { hooks } = this.tools;
    const output = await work().catch(async (error: unknown) => {
      await hooks?.afterToolCall?.({ ...call, output: undefined, error });
      throw error;
    });
    await hooks?.afterToolCall?.({ ...call, output });
    return output;
  }
}

/** The tools keep their names, their approvals and the application's own hooks. */
export function withCairnHooks(owner: () => Workspace, tools: WorkspaceToolsConfig = {}): WorkspaceToolsConfig {
  const { before, after } = new Hooks(owner, tools);
  return { ...tools, hooks: { ...tools.hooks, beforeToolCall: before, afterToolCall: after } };
}
