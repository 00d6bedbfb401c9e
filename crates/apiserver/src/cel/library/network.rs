//! URLs, IP addresses and CIDR ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::rc::Rc;

use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Cidr, Eval, Stop, Val};
use crate::format::url::Url;

impl Cidr {
    fn parse(text: &str) -> Option<Self> {
        let (address, digits) = text.split_once('/')?;
        let (address, length) = (parse_ip(address)?, digits.parse::<u8>().ok()?);
        (length.to_string() == digits && length <= if address.is_ipv4() { 32 } else { 128 })
            .then_some(Self { address, length })
    }

    fn mask(self, address: IpAddr) -> IpAddr {
        let length = self.length.into();
        match address {
            IpAddr::V4(ip) => Ipv4Addr::from(ip.to_bits() & !u32::MAX.unbounded_shr(length)).into(),
            IpAddr::V6(ip) => Ipv6Addr::from(ip.to_bits() & !u128::MAX.unbounded_shr(length)).into(),
        }
    }

    fn contains(self, address: IpAddr) -> bool {
        self.mask(address) == self.mask(self.address)
    }
}

/// Stricter than the `ipv4` and `ipv6` formats: no leading zeros, and no IPv4 address mapped into IPv6.
fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

pub(super) fn call<'a>(function: Function, args: &[Val<'a>]) -> Eval<'a> {
    match (function, args) {
        (Query, [Val::Url(url)]) => {
            let entry = |(key, values): (String, Vec<String>)| {
                Ok((Val::text(&key), Val::texts(values.iter().map(String::as_str))?))
            };
            Val::map(url.query().into_iter().map(entry).collect::<Result<_, Stop>>()?)
        }
        _ => scalar(function, args).ok_or(Stop::Error),
    }
}

fn scalar(function: Function, args: &[Val]) -> Option<Val<'static>> {
    Some(match (function, args) {
        (IsUrl, [Val::Text(text)]) => Val::Bool(Url::parse_request(text).is_some()),
        (ToUrl, [Val::Text(text)]) => Val::Url(Rc::new(Url::parse(text)?)),
        (Scheme, [Val::Url(url)]) => Val::text(&url.scheme),
        (Host, [Val::Url(url)]) => Val::text(&url.host),
        (Hostname, [Val::Url(url)]) => Val::text(url.hostname_and_port().0),
        (Port, [Val::Url(url)]) => Val::text(url.hostname_and_port().1),
        (EscapedPath, [Val::Url(url)]) => Val::text(&url.escaped_path()),

        (IsIp, [Val::Text(text)]) => Val::Bool(parse_ip(text).is_some()),
        (ToIp, [Val::Text(text)]) => Val::Ip(parse_ip(text)?),
        (IsCanonical, [Val::Text(text)]) => Val::Bool(parse_ip(text)?.to_string() == **text),
        (Family, [Val::Ip(address)]) => Val::Int(if address.is_ipv4() { 4 } else { 6 }),
        (IsUnspecified, [Val::Ip(address)]) => Val::Bool(address.is_unspecified()),
        (IsLoopback, [Val::Ip(address)]) => Val::Bool(address.is_loopback()),
        (IsLinkLocalUnicast, [Val::Ip(address)]) => Val::Bool(is_link_local(*address)),
        (IsLinkLocalMulticast, [Val::Ip(IpAddr::V4(ip))]) => Val::Bool(matches!(ip.octets(), [224, 0, 0, _])),
        (IsLinkLocalMulticast, [Val::Ip(IpAddr::V6(ip))]) => Val::Bool(ip.to_bits() >> 112 & 0xff0f == 0xff02),
        (IsGlobalUnicast, &[Val::Ip(ip)]) => Val::Bool(
            !(ip.is_unspecified()
                || ip.is_loopback()
                || ip.is_multicast()
                || is_link_local(ip)
                || ip == Ipv4Addr::BROADCAST),
        ),

        (IsCidr, [Val::Text(text)]) => Val::Bool(Cidr::parse(text).is_some()),
        (ToCidr, [Val::Text(text)]) => Val::Cidr(Cidr::parse(text)?),
        (ToIp, [Val::Cidr(cidr)]) => Val::Ip(cidr.address),
        (PrefixLength, [Val::Cidr(cidr)]) => Val::Int(cidr.length.into()),
        (Masked, [Val::Cidr(cidr)]) => Val::Cidr(Cidr { address: cidr.mask(cidr.address), ..*cidr }),
        (ContainsIp, [Val::Cidr(cidr), Val::Ip(address)]) => Val::Bool(cidr.contains(*address)),
        (ContainsCidr, [Val::Cidr(cidr), Val::Cidr(inner)]) => {
            Val::Bool(cidr.length <= inner.length && cidr.contains(inner.address))
        }
        (ContainsIp, [cidr, Val::Text(text)]) => scalar(function, &[cidr.clone(), Val::Ip(parse_ip(text)?)])?,
        (ContainsCidr, [cidr, Val::Text(text)]) => scalar(function, &[cidr.clone(), Val::Cidr(Cidr::parse(text)?)])?,
        _ => return None,
    })
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}
