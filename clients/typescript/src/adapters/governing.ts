import type { Approver, Policy } from "../options.js";
import type { Workspace } from "../workspace/workspace.js";

/** For an adapter that makes or chooses its own handles. */
export interface Governing {
  /** As `withPolicy`, for each of its handles. */
  policy?: Policy;
  /** As `withApprover`, for each of its handles. */
  approve?: Approver;
}

export function governed(workspace: Workspace, { policy, approve }: Governing): Workspace {
  return (approve ? workspace.withApprover(approve) : workspace).withPolicy(policy);
}
