//! Hears of other processes' commits: by LISTEN where that works, and by polling elsewhere.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::{StreamExt, stream};
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client};

use super::background::Background;
use super::columns::{column, name_of, namespace_from};
use super::connect::{Connection, IS_OWN_SESSION, OWN_SESSION_OPTION, connect};
use super::database::{Database, Timeouts};
use crate::model::{Namespace, Result};
use crate::storage::Notices;
use crate::storage::notices::stands_for_scope;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The shortest and longest time of polling before LISTEN is tried again.
const MIN_RELISTEN_DELAY: Duration = Duration::from_millis(500);
const MAX_RELISTEN_DELAY: Duration = Duration::from_secs(300);

/// Wakes this process's subscribers for as long as the runtime lasts.
pub(super) async fn watch(db: Arc<Database>, background: Arc<Background>) {
    let (notices, mut delay) = (&background.notices, MIN_RELISTEN_DELAY);
    let mut heads = HashMap::new();
    loop {
        let connecting = connect(&db.address, Some(OWN_SESSION_OPTION));
        if let Ok(Ok((client, connection))) = timeout(Timeouts::USUAL.attempt, connecting).await
            && listen(&client, connection, &db.address.schema, notices).await
        {
            delay = MIN_RELISTEN_DELAY;
            heads.clear();
        }
        for _ in 0..delay.as_millis() / POLL_INTERVAL.as_millis() {
            // After a failure every subscriber is woken at the next success.
            heads = poll(&db, notices, &heads).await.unwrap_or_default();
            sleep(POLL_INTERVAL).await;
        }
        delay = MAX_RELISTEN_DELAY.min(delay * 2);
    }
}

/// Passes notices on until the connection ends. False if it could not be used.
async fn listen(
    client: &Client,
    mut connection: Connection,
    channel: &str,
    notices: &Notices,
) -> bool {
    let mut messages = stream::poll_fn(|context| connection.poll_message(context));
    let pass_on = async {
        while let Some(Ok(message)) = messages.next().await {
            let AsyncMessage::Notification(notice) = message else { continue };
            let name = BASE64_STANDARD.decode(notice.payload()).unwrap_or_default();
            notices.announce(namespace_from(&name).ok().as_ref());
        }
    };
    let mut has_listened = false;
    let start = async {
        // LISTEN stays in the server's session.
        let sql = format!("select {IS_OWN_SESSION} and not pg_is_in_recovery()");
        let can_listen = client.query_typed_one(&sql, &[]).await;
        if can_listen.is_ok_and(|row| matches!(row.try_get(0), Ok(true)))
            && client.batch_execute(&format!("listen \"{channel}\"")).await.is_ok()
        {
            has_listened = true;
            // What was committed before this moment was announced to nobody here.
            notices.announce(None);
            std::future::pending::<()>().await;
        }
    };
    tokio::select! { () = pass_on => {}, () = start => {} }
    has_listened
}

/// Reads the heads of all watched namespaces in one query, and announces those that differ from
/// `before` or are not in it. A namespace that does not exist has `None`.
async fn poll(
    db: &Database,
    notices: &Notices,
    before: &HashMap<Namespace, Option<String>>,
) -> Result<HashMap<Namespace, Option<String>>> {
    let (watched, mut now) = (notices.watched(), HashMap::new());
    if watched.is_empty() {
        return Ok(now);
    }
    let sql = "select name, (select heads::text from $schema.heads where namespace = name)
        from unnest($1) name";
    let names: Vec<_> = watched.iter().map(name_of).collect();
    for row in db.query(sql, &[&names]).await? {
        let (namespace, head) = (namespace_from(column(&row, 0)?)?, column(&row, 1)?);
        // A scope has no head, and its watcher compares those of its namespaces itself.
        if before.get(&namespace) != Some(&head) || stands_for_scope(&namespace) {
            notices.announce(Some(&namespace));
        }
        now.insert(namespace, head);
    }
    Ok(now)
}
