//! The manual. Start with [`cli`] or [`service`]: the other pages are for look-up.

/// Each page is a module, so rustdoc shows it and runs its Rust blocks.
macro_rules! pages {
    ($($page:ident)*) => {$(
        #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
        #[doc = concat!("\n", include_str!("manual.html"))]
        pub mod $page {}
    )*};
}

pages! {
    architecture cleanup cli configuration crashes groups json migration performance platforms redaction service
    sinks spans workers
}
