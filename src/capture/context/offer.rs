//! How the reporter finds a context that lies inside another error.
//!
//! Walking `source()` would miss it: a generic wrapper cannot be downcast to, and
//! `#[error(transparent)]` and `io::Error::other` leave their inner error out of the chain. They all
//! call its `Display`, though. So the reporter listens while it formats each link, and whatever holds
//! a context offers it from its own `fmt`. A report that was turned into a `Box<dyn Error>` is reached
//! only by `Debug`, so a link that offered nothing is probed with that.
//!
//! A link *forwards* a context if the text that came with the offer is all that the link says. Only
//! then is the link that error, with its rank, codes and places. Otherwise it merely quotes it.

use std::{
    any::Any,
    cell::RefCell,
    fmt::{self, Display, Formatter, Write},
    io,
    mem::ManuallyDrop,
};

use super::{Context, chain::Link};
use crate::{
    capture::{contain::contain, text},
    config,
};

/// One link that displays more reports than this is a list of them, and the first few will do.
const OFFERS_PER_LINK: usize = 8;

#[derive(Default, PartialEq)]
enum Mode {
    #[default]
    Deaf,
    Display,
    Debug,
    /// The link being displayed has said that it only repeats the next.
    Echo,
    /// A report that is formatted is wanted whole, in place of its text.
    Whole,
}

#[derive(Default)]
struct Listener {
    mode: Mode,
    /// Empty while nobody listens, so there is never anything for a destructor to free.
    offers: Vec<Offer>,
    whole: Option<Box<dyn Any>>,
}

struct Offer {
    context: Context,
    /// The address of the original, which lives as long as the chain. Several links may offer it.
    identity: usize,
    /// The length of the text that came with it.
    length: usize,
    is_forwarded: bool,
}

thread_local! {
    static LISTENER: ManuallyDrop<RefCell<Listener>> =
        const { ManuallyDrop::new(RefCell::new(Listener { mode: Mode::Deaf, offers: Vec::new(), whole: None })) };
}

/// The contexts that have been found inside a chain, outermost first.
#[derive(Default)]
pub(crate) struct Inner(Vec<Offer>);

impl Inner {
    /// Appends what `link` says to `out`, which is empty, and finds the contexts in it. A `wrap_err`
    /// layer says something new, so it forwards nothing. Returns whether the link is more than an echo.
    #[inline]
    pub(crate) fn read(
        &mut self,
        link: Link<'_>,
        is_layer: bool,
        out: &mut String,
        limit: usize,
    ) -> bool {
        let heard = listen(Mode::Display, || text::append(out, format_args!("{link}"), limit));
        if heard.offers.is_empty() && !is_layer {
            self.probe(link);
        }
        // An offer is complete only after those inside it.
        for offer in heard.offers.into_iter().rev() {
            self.add(Offer {
                is_forwarded: !is_layer && offer.length >= out.len().min(limit),
                ..offer
            });
        }
        heard.mode != Mode::Echo
    }

    /// Finds the context of a boxed report, if `link` is or forwards to that box.
    #[inline]
    pub(crate) fn probe(&mut self, link: Link<'_>) {
        /// Discards this many bytes, and then stops the `Debug` that writes them.
        struct Discard(usize, bool);
        impl Write for Discard {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.1 = true;
                self.0 = self.0.checked_sub(text.len()).ok_or(fmt::Error)?;
                Ok(())
            }
        }
        let link = match link.downcast_ref::<io::Error>().map(io::Error::get_ref) {
            Some(Some(inside)) => inside,
            Some(None) => return,
            None => link,
        };
        let mut discard = Discard(stop_after(0), false);
        let heard = listen(Mode::Debug, || _ = contain(|| write!(discard, "{link:?}")));
        for offer in heard.offers.into_iter().filter(|_| !discard.1) {
            self.add(Offer { is_forwarded: true, ..offer });
        }
    }

    fn add(&mut self, offer: Offer) {
        match self.0.iter_mut().find(|known| known.identity == offer.identity) {
            Some(known) => known.is_forwarded |= offer.is_forwarded,
            None => self.0.push(offer),
        }
    }

    /// `own`, and then every context that was found, with whether it is the failure's own.
    pub(crate) fn all<'a>(
        &'a self,
        own: Option<&'a Context>,
    ) -> impl DoubleEndedIterator<Item = (&'a Context, bool)> + Clone {
        let found = self.0.iter().map(|offer| (&offer.context, offer.is_forwarded));
        own.map(|own| (own, true)).into_iter().chain(found)
    }

    /// `own`, and then the contexts that are forwarded.
    pub(crate) fn forwarded<'a>(
        &'a self,
        own: Option<&'a Context>,
    ) -> impl DoubleEndedIterator<Item = &'a Context> + Clone {
        self.all(own).filter_map(|(context, is_forwarded)| is_forwarded.then_some(context))
    }
}

/// About `limit` bytes of the `Debug` of `link`, in which a report shows as nothing.
pub(crate) fn debug(link: &dyn fmt::Debug, limit: usize) -> String {
    let mut out = String::with_capacity(128);
    listen(Mode::Debug, || text::append(&mut out, format_args!("{link:?}"), stop_after(limit)));
    out
}

/// After how many bytes to stop a `Debug`. It may unwrap the error that stops it, which is fatal where
/// panics abort.
fn stop_after(bytes: usize) -> usize {
    if cfg!(panic = "abort") || std::thread::panicking() { bytes.max(config::TEXT) } else { bytes }
}

/// Runs `format`, which must not panic, and returns what it offered.
#[inline]
fn listen(mode: Mode, format: impl FnOnce()) -> Listener {
    let outer =
        LISTENER.with(|listener| listener.replace(Listener { mode, ..Listener::default() }));
    format();
    LISTENER.with(|listener| listener.replace(outer))
}

/// If the reporter is listening, offers it `context` and writes `message` for it.
pub(crate) fn with_display(
    context: &Context,
    f: &mut Formatter<'_>,
    message: &dyn Display,
) -> Option<fmt::Result> {
    struct Counted<'a, 'b>(&'a mut Formatter<'b>, usize);
    impl Write for Counted<'_, '_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.1 += text.len();
            self.0.write_str(text)
        }
    }
    let has_room = |it: &Listener| it.mode == Mode::Display && it.offers.len() < OFFERS_PER_LINK;
    LISTENER.with(|listener| has_room(&listener.borrow())).then_some(())?;
    let mut counted = Counted(f, 0);
    let written = write!(counted, "{message}");
    offer(context, counted.1);
    Some(written)
}

/// If a `Debug` is being probed, offers `context` and returns true. Nothing need then be written.
pub(crate) fn to_probe(context: &Context) -> bool {
    let is_probed = LISTENER.with(|listener| listener.borrow().mode == Mode::Debug);
    if is_probed {
        offer(context, 0);
    }
    is_probed
}

/// What a report makes of itself in [`to_whole`], if `value` is one under `?` or `%`.
pub(crate) fn whole(value: &dyn fmt::Debug) -> Option<Box<dyn Any>> {
    let mut said = String::new();
    let heard =
        listen(Mode::Whole, || text::append(&mut said, format_args!("{value:?}"), config::TEXT));
    heard.whole.filter(|_| said.is_empty())
}

/// If a report is wanted [`whole`], hands over what `make` makes of it and returns true. Nothing need
/// then be written.
#[inline]
pub(crate) fn to_whole(make: impl FnOnce() -> Box<dyn Any>) -> bool {
    if LISTENER.with(|listener| listener.borrow().mode != Mode::Whole) {
        return false;
    }
    LISTENER.with(|listener| listener.borrow_mut().mode = Mode::Deaf);
    let whole = make();
    LISTENER.with(|listener| listener.borrow_mut().whole = Some(whole));
    true
}

fn offer(context: &Context, length: usize) {
    let identity = std::ptr::from_ref(context).addr();
    let offer = Offer { context: context.clone(), identity, length, is_forwarded: false };
    LISTENER.with(|listener| listener.borrow_mut().offers.push(offer));
}

/// Says that the link being displayed only repeats the next.
pub(super) fn echo() {
    LISTENER.with(|listener| {
        let mode = &mut listener.borrow_mut().mode;
        if *mode == Mode::Display {
            *mode = Mode::Echo;
        }
    });
}
