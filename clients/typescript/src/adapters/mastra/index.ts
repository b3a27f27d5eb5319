import type { RequestContext } from "@mastra/core/request-context";
import { Workspace, type WorkspaceConfig } from "@mastra/core/workspace";
import { CairnFilesystem, type Files } from "./filesystem.js";
import { withCairnHooks } from "./hooks.js";
import { CairnSandbox } from "./sandbox.js";

export { CairnFilesystem, type Files } from "./filesystem.js";
export { CairnSandbox, type SandboxOptions } from "./sandbox.js";

/** Chooses the files for one call, by the user or thread in `requestContext`, say. */
export type Resolver = (context: { requestContext: RequestContext }) => Files | Promise<Files>;

/**
 * A Mastra workspace on Cairn's files, whose editing tools are atomic and whose changes carry the
 * agent's turn. Given a sandbox, it runs commands too. `config` is the rest of Mastra's own configuration.
 */
export function cairnWorkspace(
  source: Files | Resolver,
  config: Omit<WorkspaceConfig, "filesystem" | "mounts"> = {},
): Workspace {
  const workspace: Workspace = new Workspace({
    sandbox: source instanceof CairnSandbox ? source : undefined,
    ...config,
    filesystem:
      typeof source === "function"
        ? async (context) => new CairnFilesystem(await source(context))
        : new CairnFilesystem(source),
    tools: withCairnHooks(() => workspace, config.tools),
  });
  return workspace;
}
