//! Journals a reply and the calls that it asks for, in one commit.

use std::sync::Arc;

use futures_util::future::OptionFuture;
use longarm_models::{Reply, Stop};
use longarm_store::{CallId, Change, StoreError, TurnId};

use super::{
    Entry,
    repeats::{self, Repeats},
    worker::Worker,
};
use crate::Request;

impl Worker {
    pub async fn record_reply(&mut self, turn: TurnId, mut reply: Reply) -> Result<(), StoreError> {
        crate::depth::bound(&mut reply);
        let mut requests: Vec<_> = reply.calls.iter().map(Request::of).collect();
        let mut repeats = Repeats::of(&self.journal, turn);
        repeats.count(&requests);
        for request in requests.iter_mut().filter(|request| repeats.count_of(request) >= repeats::STOP_AT) {
            request.broken =
                Some(format!("not run: this very call was made {} times in a row", repeats::STOP_AT));
        }
        let requests: Vec<_> =
            requests.into_iter().enumerate().map(|(index, it)| (Some(index), it)).collect();
        let notice = match reply.stop {
            _ if !requests.is_empty() => None,
            Stop::Length => Some("The reply was cut off by the model's limit on output."),
            Stop::Refusal => Some("The model declined to answer."),
            Stop::End => (reply.text.is_empty() && self.journal.rounds(turn) == 0)
                .then_some("The model's reply was empty."),
        };
        let notices = reply.warning.clone().into_iter().chain(notice.map(String::from));
        let entries = [Entry::Reply(reply)].into_iter().chain(notices.map(Entry::Notice));
        self.plan(turn, entries.collect(), requests).await
    }

    /// Journals calls, with the ids that they keep through every retry, before any of them is made.
    pub async fn plan(
        &mut self,
        turn: TurnId,
        mut entries: Vec<Entry>,
        requests: Vec<(Option<usize>, Request)>,
    ) -> Result<(), StoreError> {
        let (scope, mut calls) = (self.scope(turn), Vec::new());
        for (index, request) in requests {
            let summary =
                request.summary(self.shared.registry.built_in_for(&request.name, &scope).map(Arc::as_ref));
            let new = scope.new_call(CallId::new(), &request, &self.shared.registry);
            entries.push(Entry::CallStarted {
                call: new.id,
                index,
                tool: new.tool.clone(),
                summary,
                request,
            });
            calls.push(new);
        }
        let settled = self.unsettled.take();
        // The grants that the calls run under are read while this commits.
        let grants = OptionFuture::from((!calls.is_empty()).then(|| self.read_scope()));
        let change = Change::Plan { calls: &calls, settled: settled.as_ref() };
        let (appended, grants) = tokio::join!(Box::pin(self.append(turn, entries, change)), Box::pin(grants));
        appended?;
        if let Some(scope) = grants.transpose()?.flatten() {
            (self.scope, self.oriented) = (scope, true);
        }
        let conversation = self.lease.conversation;
        self.planned = calls.into_iter().map(|new| (new.id, new.planned(conversation, turn))).collect();
        Ok(())
    }
}
