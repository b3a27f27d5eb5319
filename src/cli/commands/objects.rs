use crate::Result;
use crate::cli::Session;
use crate::cli::ui::exit;
use crate::cli::ui::output::count;

/// Claim or move the object store of a store in PostgreSQL
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Let gc delete objects from before a failover, a restore or an upgrade
    Claim {
        /// Confirm that no other copy of the database uses these objects
        #[arg(long, required = true)]
        yes: bool,
    },
    /// Copy the objects in use to another object store, and switch to it
    Move {
        /// The new object store, such as s3://bucket/prefix
        url: String,
        /// Switch even if the old one is gone and the new one lacks objects
        #[arg(long)]
        accept_loss: bool,
    },
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    match args.action {
        Action::Claim { .. } => {
            let claimed = session.store().claim_objects().await?;
            let objects = count(claimed.objects, "object");
            session.report(&claimed, format!("this database owns {objects} in {}", claimed.url))
        }
        Action::Move { url, accept_loss } => {
            let moved = session.store().move_objects(&url, accept_loss).await?;
            let mut summary = format!("moved to {url}; copied {}", count(moved.copied, "object"));
            if moved.missing > 0 {
                let missing = count(moved.missing, "object");
                summary += &format!("; could not find {missing}, so run `cairn verify`");
                session.exit_with(exit::STORAGE);
            }
            session.report(&moved, summary)
        }
    }
}
