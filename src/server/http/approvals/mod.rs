//! Calls that need approval. They wait for a reviewer in the `queue`, and `outcomes` tells that
//! reviewer what came of them. Or they put their question to the `caller` who sent them.

mod caller;
mod outcomes;
mod queue;

pub(super) use caller::{Answers, CallerApprover, HeldCalls, Questions};
pub(super) use outcomes::CallOutcome;
pub(super) use queue::{Approval, Approvals};
