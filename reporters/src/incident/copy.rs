//! Copies of an incident. A queue makes them in the buffers of delivered ones.

use std::sync::Arc;

use super::{Cause, Incident};

impl Clone for Incident {
    fn clone(&self) -> Self {
        let mut copy = Self::blank(self.kind, self.id, self.time);
        copy.clone_from(self);
        copy
    }

    /// Uses the buffers that it already has. Memory that one thread allocates and another frees would be
    /// most of what a queue costs the thread that reports.
    fn clone_from(&mut self, source: &Self) {
        // The pattern has no `..`, so that a new field cannot be forgotten.
        macro_rules! copy {
            ($($field:ident)*) => {
                let Self { $($field,)* chain: _, spans: _, backtrace: _ } = source;
                $(self.$field.clone_from($field);)*
            };
        }
        copy!(
            v id time level kind fatal message location help fingerprint thread code exit_code
            service pid trace crash inferred throttled dropped cut related events host tags follows
            snippets
        );
        // Counting a shared value again would take its cache line from the thread that last read it.
        if !self.spans.iter().map(Arc::as_ptr).eq(source.spans.iter().map(Arc::as_ptr)) {
            self.spans.clone_from(&source.spans);
        }
        if !Arc::ptr_eq(&self.backtrace, &source.backtrace) {
            self.backtrace = source.backtrace.clone();
        }
        self.chain.resize_with(source.chain.len(), || Cause::new(""));
        for (copy, Cause { message, r#type, location }) in self.chain.iter_mut().zip(&source.chain)
        {
            copy.message.clone_from(message);
            copy.r#type.clone_from(r#type);
            copy.location.clone_from(location);
        }
    }
}

impl Incident {
    /// Lets go of everything that [`clone_from`](Self::clone_from) would only have to free. The next
    /// incident may have the same spans, and if not, its thread is the one that allocated these.
    pub(crate) fn shed(&mut self) {
        self.help.clear();
        self.related.clear();
        if !self.backtrace.is_empty() {
            self.backtrace = Arc::default();
        }
    }
}
