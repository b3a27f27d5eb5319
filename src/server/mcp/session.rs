//! Starts watching before a `subscriptions/listen` is acknowledged.
//!
//! rmcp acknowledges first and then calls the handler, which would miss a change made in between.

use rmcp::model::{ClientNotification, ClientRequest, ServerConfig, ServerResult};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, Service};

use super::handler::Handler;

pub(super) struct Session(pub Handler);

impl Service<RoleServer> for Session {
    async fn handle_request(
        &self,
        request: ClientRequest,
        mut context: RequestContext<RoleServer>,
    ) -> Result<ServerResult, ErrorData> {
        if let ClientRequest::SubscriptionsListenRequest(listen) = &request
            && let Some(changes) = self.0.prepare(&listen.params.notifications).await?
        {
            context.extensions.insert(changes);
        }
        self.0.handle_request(request, context).await
    }

    async fn handle_notification(
        &self,
        notification: ClientNotification,
        context: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.0.handle_notification(notification, context).await
    }

    fn get_info(&self) -> ServerConfig {
        self.0.get_info()
    }
}
