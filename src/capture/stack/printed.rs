//! A backtrace that std has printed, which is the only way to that of an `anyhow::Error`.

use lastword_sinks::{Frame, host::paths};

use super::hide;

/// The program's own frames in the `Debug` of an error, if that ends in a backtrace.
pub(crate) fn frames(debug: &str) -> Option<Vec<Frame>> {
    let mut frames: Vec<Frame> = Vec::new();
    for line in debug.rsplit_once("\n\nStack backtrace:\n")?.1.lines().map(str::trim_start) {
        if let Some((place, frame)) = line.strip_prefix("at ").zip(frames.last_mut()) {
            let mut parts = place.rsplitn(3, ':').skip(1);
            frame.line = parts.next().and_then(|line| line.parse().ok());
            frame.file = parts.next().map(|file| paths::shortened(file).to_owned().into());
        } else if let Some((_, function)) = line.split_once(": ") {
            if hide::is_entry(function) {
                break;
            }
            let mut frame = Frame::default();
            frame.function = Some(function.to_owned().into());
            frames.push(frame);
        }
    }
    frames.retain(|frame| !hide::is_hidden(frame));
    Some(frames).filter(|frames| !frames.is_empty())
}
