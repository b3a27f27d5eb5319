import { CairnError } from "../../errors.js";
import { failure } from "../../http/failure.js";
import type { SandboxLimits } from "../../options.js";
import type { Store } from "../../store/store.js";
import { ifPresent } from "../../workspace/lookup.js";
import { governed, type Governing } from "../governing.js";
import { cairnExec, cairnFilesystem } from "./backends.js";
import type { SandboxPolicy, SandboxProvider } from "./types.js";

/** Where commands see the files. */
const SANDBOX_ROOT = "/workspace";

/** For `cairnSandboxProvider`. */
export interface ProviderOptions extends Governing {
  /** Names a thread's namespace. The default is `thread:<id>`. */
  namespace?: (threadId: string) => string;
}

function refuseUnenforceable({ network, resources }: SandboxPolicy): void {
  const asked = {
    "network.allowlist": network?.allowlist?.length,
    "network.denylist": network?.denylist?.length,
    "resources.cpus": resources?.cpus,
    "resources.diskGb": resources?.diskGb,
  };
  for (const [key, value] of Object.entries(asked)) {
    if (value) throw failure("unsupported", `Cairn cannot enforce ${key} for a thread: remove it`);
  }
}

/** A thread's limits within the provider's own. */
function limitsOf({ network, resources }: SandboxPolicy, own: SandboxLimits = {}): SandboxLimits | undefined {
  if (own.network === false && network?.mode === "allow") {
    throw failure("permission_denied", "the provider's policy closes the network, so `network.mode` cannot be `allow`");
  }
  const memory = [own.memoryMb, resources?.memoryMb].filter((limit) => limit !== undefined);
  const limits = {
    network: network ? network.mode === "allow" : own.network,
    memoryMb: memory.length > 0 ? Math.min(...memory) : undefined,
  };
  return limits.network === undefined && limits.memoryMb === undefined ? undefined : limits;
}

/** Dawn's `sandbox.provider`. Each thread has a namespace of its own. */
export function cairnSandboxProvider(store: Store, options: ProviderOptions = {}): SandboxProvider {
  const { namespace = (id) => `thread:${id}`, policy: own, approve } = options;
  return {
    name: "cairn",
    async acquire({ threadId, policy = {}, signal }) {
      signal?.throwIfAborted();
      refuseUnenforceable(policy);
      const sandbox = limitsOf(policy, own?.sandbox);
      const files = store.workspace(namespace(threadId));
      const limited = governed(files, { policy: { ...own, sandbox }, approve });
      // The server judges a policy whenever it gets one. What it refuses should fail here, and not in the model's first call.
      if (sandbox?.network || sandbox?.memoryMb !== undefined) await limited.tools();
      const exec = cairnExec(limited, { timeout: policy.resources?.timeoutMs, env: policy.env });
      const filesystem = cairnFilesystem(governed(files, options));
      return { threadId, filesystem, exec, workspaceRoot: SANDBOX_ROOT };
    },
    // Nothing runs between commands, so there is no compute to free.
    release: () => Promise.resolve(),
    async destroy(threadId) {
      await ifPresent(store.workspace(namespace(threadId)).deleteNamespace());
    },
    async preflight() {
      try {
        const { exitCode, stderr } = await store.workspace(namespace("preflight")).exec(["true"]);
        if (exitCode !== 0) return { ok: false, detail: stderr };
      } catch (error) {
        if (error instanceof CairnError) return { ok: false, detail: error.message };
        throw error;
      }
      return { ok: true, warnings: ["Cairn's configuration, not the policy, decides `security`."] };
    },
  };
}
