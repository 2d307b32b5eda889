//! The credentials before the `@` of a URL or a connection string.

use std::ops::Range;

use super::{
    lex::{
        count, count_back, first, from, is_name, is_one_of, name_before, quoted, unit, unit_before,
        word_end,
    },
    looks,
    names::Label,
};

/// The most that is examined after a scheme.
const REACH: usize = 2048;

/// `scheme://user:PASSWORD@host` or `scheme://TOKEN@host`, with the first colon at `at`.
///
/// People paste passwords with an unescaped `@`, `/`, `#` or space, so this is no URL parser: the
/// password runs from the first colon to the last `@` that a host may follow.
pub(super) fn after_scheme(text: &[u8], at: usize, is_cut: bool) -> Option<Range<usize>> {
    let opener = scheme_end(text, at)?;
    let is_encoded = unit(text, at).is_encoded();
    let scheme = &text[name_before(text, at)];
    let is_web = [&b"http"[..], b"https", b"ws", b"wss"].iter().any(|web| scheme.ends_with(web));
    let (mut colon, mut sign, mut spaces, mut in_path) = (None, None, 0, false);
    let mut next = unit(text, opener);
    while next.start < text.len().min(opener + REACH) {
        match next.byte {
            b'&' if is_encoded && next.is_plain() => break,
            _ if next.is_encoded() && !is_encoded => {}
            b':' if scheme_end(text, next.start).is_some() => break,
            b':' if colon.is_none() => {
                if is_port(text, next.end, is_web) && !(is_cut && is_number(from(text, next.end))) {
                    break;
                }
                colon = Some(next.end);
            }
            b'[' | b'/' | b'?' | b'#' | b' ' | b';' if colon.is_none() => break,
            b'@' if in_path && text[next.start - 1] == b'/' => break,
            b'@' => sign = Some(next.start),
            b'/' | b'?' if sign.is_some_and(|sign| is_host(&text[sign + 1..next.start])) => break,
            b'/' | b'?' => in_path = sign.is_some(),
            b'=' if in_path => break,
            b' ' if sign.is_none() && !is_web && spaces < 4 => spaces += 1,
            b'"' => break,
            byte if byte.is_ascii_whitespace() && (next.is_plain() || sign.is_some()) => break,
            _ => {}
        }
        next = unit(text, next.end);
    }
    let lost_its_end = is_cut && next.start == text.len() && colon.is_some();
    if let Some(colon) = colon.filter(|&colon| sign.is_none_or(|it| it < colon) && !lost_its_end)
        && let Some(password) = without_host(first(text, opener + REACH), at, opener..colon)
    {
        return Some(password);
    }
    let end = sign.filter(|&sign| colon.is_none_or(|colon| colon <= sign) || !lost_its_end);
    let end = end.or(lost_its_end.then_some(text.len()))?;
    let password = colon.filter(|&colon| colon <= end);
    let user = &text[opener..password.map_or(end, |colon| unit_before(text, colon).start)];
    if user.len() >= 16 && looks::generated(user) {
        return Some(opener..end);
    }
    Some(password?..end).filter(|password| !looks::placeholder(&text[password.clone()]))
}

/// `scheme://user:PASSWORD`, which has lost its `@host`, with the first colon at `at`. The `user` ends with
/// its colon. What follows that is no port, but it may be a mistyped one, or an image's tag.
fn without_host(text: &[u8], at: usize, user: Range<usize>) -> Option<Range<usize>> {
    let (scheme, start) = (name_before(text, at), user.end.min(text.len()));
    let user = &text[user.start..unit_before(text, start).start.max(user.start)];
    let open = unit_before(text, scheme.start);
    let unclosed = open.is_quote().then(|| quoted(text, open)).filter(|(it, end)| it.end == *end);
    let end = unclosed.as_ref().map_or_else(|| word_end(text, start, false), |(_, end)| *end);
    let value = text.get(start..end)?;
    let port = &value[..count(value, 0, |byte| byte != b'/')];
    let is_database = ["amqp", "mongodb", "mysql", "postgres", "redis"]
        .iter()
        .any(|it| text[scheme.clone()].starts_with(it.as_bytes()));
    let label = if is_host(user) || user == b"localhost" || user.contains(&b'@') {
        Label::Weak
    } else if (unclosed.is_some() || is_database) && !is_one_of(port, &["port"]) {
        Label::Password
    } else {
        Label::Pass
    };
    let is_file = text[scheme].starts_with(b"sqlite");
    (label.admits(port) && !is_file).then_some(start..end)
}

/// The place after the `://` at `at`.
fn scheme_end(text: &[u8], at: usize) -> Option<usize> {
    b"://".iter().try_fold(at, |at, &byte| {
        Some(unit(text, at)).filter(|it| it.byte == byte).map(|it| it.end)
    })
}

/// Whether what follows the first colon is a port, and not a password that starts with digits.
fn is_port(text: &[u8], start: usize, is_web: bool) -> bool {
    let digits = count(first(from(text, start), 6), 0, |byte| byte.is_ascii_digit());
    let after = unit(text, start + digits);
    let rest = first(from(text, after.start), 128);
    let word = &rest[..count(rest, 0, |byte| !byte.is_ascii_whitespace() && byte != b'=')];
    let sign = word.iter().position(|&byte| byte == b'@');
    let has_host = sign.is_some_and(|sign| !word[sign..].starts_with(b"@sha"));
    (1..=5).contains(&digits)
        && !after.byte.is_ascii_alphanumeric()
        && after.byte != b'@'
        && (!has_host || is_web && b"/?#".contains(&after.byte))
}

/// Whether `text` is surely a host, having a domain or a port.
fn is_host(text: &[u8]) -> bool {
    let tail = text.rsplit(|byte| b".:".contains(byte)).next().unwrap_or_default();
    tail.len() < text.len()
        && text.iter().all(|&byte| is_name(byte) || b":,".contains(&byte))
        && (is_number(tail) || tail.len() >= 2 && tail.iter().all(u8::is_ascii_lowercase))
}

fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// `user:PASSWORD@host` or `user/PASSWORD@host` with no scheme, with the `@` at `at`. A mail address or
/// an image's digest may look the same, so either the password or the host must be unmistakable.
pub(super) fn before_host(text: &[u8], at: usize) -> Option<Range<usize>> {
    let in_word = |byte: u8| !byte.is_ascii_whitespace() && !b"\"'`=(<@".contains(&byte);
    let start = at - count_back(text, at, looks::SAMPLE, in_word);
    let sign =
        text[start..at].iter().rposition(|&byte| byte == b':').map_or(start, |it| start + it);
    let sign = text[sign..at].iter().position(|&byte| byte == b'/').map_or(sign, |it| sign + it);
    let (user, password) = (&text[start..sign], text.get(sign + 1..at)?);
    let host = first(from(text, at + 1), 128);
    let after_host = &host[count(host, 0, is_name)..];
    if user.is_empty()
        || user.contains(&b'/')
        || password.contains(&b'/')
        || host.starts_with(b"sha")
    {
        return None;
    }
    let is_server = match text[sign] {
        b':' => host.starts_with(b"tcp(") || matches!(after_host, [b':', b'0'..=b'9', ..]),
        _ => user.starts_with(b"jdbc:") || text[..start].ends_with(b"sqlplus "),
    };
    let is_password = is_server && !user.starts_with(b"sip") || looks::generated(password);
    (is_password && !looks::placeholder(password)).then_some(sign + 1..at)
}
