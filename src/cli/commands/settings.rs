use crate::cli::Session;
use crate::model::{Namespace, Scope};
use crate::{Result, Settings};

const KEYS: &str = "\
Keys:
  ignore                  git or none
  quota.file_bytes        The size of one file, such as 50MB
  quota.namespace_bytes   The size of each namespace's files
  quota.files             The number of files in each namespace
  quota.total_bytes       The size of the whole scope's files
  quota.count_history     true if that total counts old versions too
  retention.keep_last     How many steps are kept
  retention.older_than    How long steps are kept, such as 30d
  retention.time_to_live  How long an unchanged file is kept

The narrowest scope that sets a key decides, and `none` lifts a wider scope's limit.";

/// Read and change the stored settings of a namespace or a scope
#[derive(clap::Args)]
#[command(after_help = KEYS)]
pub(in crate::cli) struct Args {
    /// A prefix such as 'user/42/*', or '*' [default: the namespace you work in]
    #[arg(long, global = true, allow_hyphen_values = true)]
    scope: Option<Scope>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the settings that hold here, those of wider scopes included
    Get {
        /// Print only this one's value; exit with 1 if it is not set
        key: Option<String>,
        /// Leave out what comes from wider scopes
        #[arg(long)]
        own: bool,
    },
    /// Store a setting; it binds every process at once
    Set {
        /// Such as quota.total_bytes
        key: String,
        /// Such as 50MB
        value: String,
    },
    /// Remove a setting, so that a wider scope's holds again
    Unset {
        /// Such as quota.total_bytes
        key: String,
    },
}

pub(in crate::cli) async fn run(args: Args, session: &Session) -> Result<()> {
    let store = session.store();
    let scope = match args.scope {
        Some(scope) => scope,
        None => Scope::only(&Namespace::parse(session.workspace().namespace())?)?,
    };
    let (key, value) = match args.action {
        Action::Get { key, own: true } => {
            return print(&store.settings_of(scope).await?, key, session);
        }
        Action::Get { key, .. } => {
            return print(&store.effective_settings(&scope).await?, key, session);
        }
        Action::Set { key, value } => (key, Some(value)),
        Action::Unset { key } => (key, None),
    };
    store.change_setting(scope.clone(), &key, value.as_deref()).await?;
    let settings = store.settings_of(scope.clone()).await?;
    let state = settings.get(&key).unwrap_or_else(|| "not set".to_owned());
    session.report(&settings, format_args!("{key} is {state} for {scope}"))
}

fn print(settings: &Settings, key: Option<String>, session: &Session) -> Result<()> {
    let Some(key) = key else {
        let lines = settings.iter().map(|(key, value)| format!("{key} = {value}"));
        return session.report_lines(settings, lines);
    };
    Settings::check_key(&key)?;
    if settings.get(&key).is_none() {
        session.mark_nothing_found();
    }
    let value = serde_json::json!(settings)[&key].take();
    session.report_lines(&serde_json::json!({&key: value}), settings.get(&key))
}
