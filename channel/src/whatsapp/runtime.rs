//! Runs the library's tasks inside a connection's scope, so that none outlives it or panics unseen.

use crate::scope::Scope;
use futures_util::future::{BoxFuture, FutureExt, abortable};
use std::{sync::Arc, time::Duration};
use whatsapp_rust::{Runtime, TokioRuntime, wacore::runtime::AbortHandle};

pub(super) struct Scoped(pub Arc<Scope>);

impl Runtime for Scoped {
    fn spawn(&self, future: BoxFuture<'static, ()>) -> AbortHandle {
        let (future, handle) = abortable(future);
        self.0.spawn(future.map(drop));
        AbortHandle::new(move || handle.abort())
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        TokioRuntime.sleep(duration)
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) -> BoxFuture<'static, ()> {
        TokioRuntime.spawn_blocking(work)
    }

    fn yield_now(&self) -> Option<BoxFuture<'static, ()>> {
        Some(tokio::task::yield_now().boxed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Closure, LinkEvent};
    use tokio::sync::mpsc;

    #[tokio::test]
    async fn a_panic_in_a_library_task_fails_the_connection_and_ends_its_other_tasks() {
        let ((events, mut reported), (inbox, _deliveries)) = (mpsc::channel(1), mpsc::channel(1));
        let runtime = Scoped(Scope::new(events, inbox));
        let (held, mut dropped) = mpsc::channel::<()>(1);
        runtime.spawn_detached(std::future::pending::<()>().map(|()| drop(held)).boxed());
        runtime.spawn_detached(async { panic!("a private message") }.boxed());
        let closure = Closure::Failed("the transport panicked".into());
        assert_eq!(reported.recv().await, Some(LinkEvent::Closed(closure)));
        assert_eq!(dropped.recv().await, None);
    }
}
