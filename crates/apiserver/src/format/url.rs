//! URLs as Go's `net/url` reads them, which is neither RFC 3986 nor the WHATWG standard.

use std::collections::BTreeMap;
use std::net::Ipv6Addr;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Url {
    pub scheme: String,
    /// With the port.
    pub host: String,
    user: Option<String>,
    opaque: String,
    raw_path: String,
    raw_query: Option<String>,
    fragment: String,
}

impl Url {
    /// `ParseRequestURI`: an absolute URL or an absolute path, in which `#` is an ordinary character.
    pub fn parse_request(text: &str) -> Option<Self> {
        Self::parse_parts(text, true)
    }

    /// What CEL's `url()` accepts: a request URI, read again with its fragment.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_request(text)?;
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        unescape(fragment)?;
        Some(Self { fragment: fragment.to_owned(), ..Self::parse_parts(text, false)? })
    }

    fn parse_parts(text: &str, request: bool) -> Option<Self> {
        if text.bytes().any(|b| b.is_ascii_control()) {
            return None;
        }
        let is_scheme =
            |s: &str| s.starts_with(|c: char| c.is_ascii_alphabetic()) && s.bytes().all(|b| is_in(b, b"+-."));
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (mut path, query) = rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query)));
        let mut url = Self { scheme: scheme.to_lowercase(), raw_query: query.map(str::to_owned), ..Self::default() };
        if !path.starts_with('/') && text != "*" {
            return (!scheme.is_empty()).then(|| Self { opaque: path.to_owned(), ..url });
        }
        if let Some(rest) = path.strip_prefix("//")
            && (!scheme.is_empty() || !request && !rest.starts_with('/'))
        {
            let (mut authority, rest) = rest.split_at_checked(rest.find('/').unwrap_or(rest.len()))?;
            if let Some((user, host)) = authority.rsplit_once('@') {
                unescape(user).filter(|_| user.bytes().all(|b| is_in(b, b"-._:~!$&'()*+,;=%@")))?;
                (url.user, authority) = (Some(user.to_owned()), host);
            }
            (url.host, path) = (parse_host(authority)?, rest);
        }
        unescape(path)?;
        Some(Self { raw_path: path.to_owned(), ..url })
    }

    /// About the length of its text.
    pub(crate) fn len(&self) -> usize {
        let parts = [&self.scheme, &self.host, &self.opaque, &self.raw_path, &self.fragment];
        parts.into_iter().chain(&self.user).chain(&self.raw_query).map(String::len).sum()
    }

    /// The host without brackets, and the port, which may be empty.
    pub fn hostname_and_port(&self) -> (&str, &str) {
        let (host, port) = self.host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((&self.host, ""));
        (host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host), port)
    }

    pub fn escaped_path(&self) -> String {
        if self.raw_path.bytes().all(|b| is_in(b, b"-_.~/!$&'()*+,;=:@[]%")) {
            return self.raw_path.clone();
        }
        let escape = |b| if is_in(b, b"-_.~/$&+,:;=@") { char::from(b).to_string() } else { format!("%{b:02X}") };
        unescape(&self.raw_path).unwrap_or_default().into_iter().map(escape).collect()
    }

    /// Malformed pairs are left out.
    pub fn query(&self) -> BTreeMap<String, Vec<String>> {
        let decode = |text: &str| Some(String::from_utf8_lossy(&unescape(&text.replace('+', " "))?).into_owned());
        let mut query = BTreeMap::<_, Vec<_>>::new();
        let pairs = self.raw_query.iter().flat_map(|query| query.split('&'));
        for pair in pairs.filter(|pair| !pair.is_empty() && !pair.contains(';')) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some((key, value)) = decode(key).zip(decode(value)) {
                query.entry(key).or_default().push(value);
            }
        }
        query
    }
}

fn is_in(byte: u8, punctuation: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || punctuation.contains(&byte)
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit())
}

fn parse_host(host: &str) -> Option<String> {
    // Go drops whatever comes before a bracket.
    let host = host.get(host.rfind('[').unwrap_or(0)..)?;
    let (mut escapes_limited, port) = match host.strip_prefix('[') {
        Some(rest) => {
            let (literal, port) = rest.rsplit_once(']')?;
            let (address, zone) = literal.split_once("%25").unwrap_or((literal, "none"));
            address.parse::<Ipv6Addr>().ok().filter(|_| !zone.is_empty())?;
            (address, if port.is_empty() { port } else { port.strip_prefix(':')? })
        }
        None => (host, host.rsplit_once(':').map_or("", |(_, port)| port)),
    };
    // Only `%` itself and bytes beyond ASCII may be escaped.
    while let Some((_, rest)) = escapes_limited.split_once('%') {
        escapes_limited = (rest.starts_with("25") || !rest.starts_with(|c| c < '8')).then_some(rest)?;
    }
    let valid = is_port(port) && host.bytes().all(|b| !b.is_ascii() || is_in(b, b"-_.~!$&'()*+,;=:[]<>\"%"));
    Some(String::from_utf8_lossy(&unescape(host).filter(|_| valid)?).into_owned())
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2).filter(|(hex, _)| crate::text::is_hex(hex))?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}
