use std::time::Duration;

use crate::cli::Session;
use crate::model::{Scope, parse_age};
use crate::server::tokens::{Grant, Right, Tokens};
use crate::{Result, Timestamp};

/// Create, list and revoke the tokens for `cairn serve`
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a new token; it cannot be shown again
    Create {
        /// A namespace, a prefix such as 'user/42/*', or '*'
        #[arg(long, value_name = "NAMESPACE", allow_hyphen_values = true)]
        scope: Scope,
        /// It changes nothing
        #[arg(long)]
        read_only: bool,
        /// It reaches only the tools, and approves nothing
        #[arg(long)]
        agent: bool,
        /// It ends after this long, such as 12h or 30d
        #[arg(long, value_name = "AGE", value_parser = parse_age)]
        expires: Option<Duration>,
        /// The actor of its changes, unless a request names another
        #[arg(long)]
        name: Option<String>,
        /// It acts only under its name
        #[arg(long, requires = "name")]
        bound: bool,
        /// What it may do, separated by commas [default: all]
        #[arg(long, value_delimiter = ',', ignore_case = true)]
        rights: Option<Vec<Right>>,
        /// It may also manage the tokens, settings and erasures of its scope
        #[arg(long, conflicts_with = "agent")]
        admin: bool,
    },
    /// Print each token's id and what it allows
    List,
    /// End a token at once, with its links and the tokens that it made
    Revoke {
        /// Its id, or the token itself
        id: String,
    },
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let (tokens, out, now) = (Tokens::of(session.store()), &session.out, session.store().now());
    match args.action {
        Action::Create { scope, read_only, agent, expires, name, bound, rights, admin } => {
            let mut grant = Grant { name, agent, bound, admin, ..Grant::new(scope, now) };
            grant.limit_to(rights, read_only)?;
            grant.expires = expires.map(|age| grant.created.plus(age));
            let token = tokens.create(&mut grant).await?;
            let mut document = serde_json::json!(grant);
            document["token"] = token.as_str().into();
            session.report(&document, token)
        }
        Action::List if session.json => out.json(&tokens.list().await?),
        Action::List => tokens
            .list()
            .await?
            .iter()
            .try_for_each(|grant| out.line(out.safe(describe(grant, now)))),
        Action::Revoke { id } => {
            tokens.revoke(&id).await?;
            session.report(&serde_json::json!({"revoked": true}), "revoked")
        }
    }
}

fn describe(grant: &Grant, now: Timestamp) -> String {
    let end = grant
        .expires
        .map(|end| if end > now { format!("expires {end}") } else { format!("expired {end}") });
    let rights = grant.rights.iter().map(Right::to_string).collect::<Vec<_>>().join(",");
    let words = [
        Some(grant.id.as_str()),
        Some(grant.scope.as_str()),
        grant.read_only.then_some("read-only"),
        (!grant.read_only && grant.rights != Right::all()).then_some(rights.as_str()),
        grant.agent.then_some("agent"),
        grant.admin.then_some("admin"),
        grant.bound.then_some("bound"),
        end.as_deref(),
        grant.name.as_deref(),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join("  ")
}
