//! What a report carries besides its error: its place, its spans, its stack and what was said of it.
//!
//! Everything here is raw. Nothing is redacted or laid out until a report is described.

pub(crate) mod contain;
pub(crate) mod context;
pub(crate) mod excerpt;
pub(crate) mod hook;
pub(crate) mod merge;
pub(crate) mod spans;
pub(crate) mod spread;
pub(crate) mod stack;
pub(crate) mod subscriber;
pub(crate) mod text;
