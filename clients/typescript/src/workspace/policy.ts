// Carries a policy to the server, which holds all of its rules.
import { failure } from "../http/failure.js";
import { toWire } from "../http/wire.js";
import type { Policy } from "../options.js";

/** One request has one policy, so a later one may only add keys. To replace one might loosen it. */
export function joined(earlier: Policy = {}, later: Policy): Policy {
  const added = Object.entries(later).filter(([, value]) => value !== undefined);
  for (const [key, value] of added) {
    if (key in earlier && JSON.stringify(earlier[key as keyof Policy]) !== JSON.stringify(value)) {
      throw failure("invalid_input", `this handle's policy has \`${key}\` already: give all of it in one policy`);
    }
  }
  return { ...earlier, ...structuredClone(Object.fromEntries(added)) };
}

/** The names of tools and the keys of deny rules keep their spelling. */
export function policyToWire({ tools, deny, ...rest }: Policy): object {
  const perTool = tools && Object.entries(tools).map(([name, policy]) => [name, toWire(policy)]);
  return { ...toWire(rest), deny, tools: perTool && Object.fromEntries(perTool) };
}
