//! CEL's functions, and those that Kubernetes adds.
//!
//! The API server type-checks every rule, so arguments that fit no overload can only come from an int-or-string or a
//! null. That is an evaluation error there, as it is here.

mod calendar;
mod convert;
mod lists;
mod names;
mod network;
mod operators;
mod quantity;
mod semver;
mod strings;

pub(super) use convert::decode_base64;
pub(super) use lists::sorted_by_keys;
pub(super) use names::named_format;
pub(super) use network::Cidr;
pub(super) use quantity::Quantity;
pub(super) use semver::Semver;

use super::expr::Function::{self, *};
use super::value::{Eval, Val};
use crate::context::Context;

pub(super) fn call<'a>(function: Function, args: &[Val<'a>], context: &Context) -> Eval<'a> {
    let budget = &context.budget;
    let library = match (function, args) {
        (Not | Negate | Plus | Minus | Times | Divide | Modulo, _)
        | (
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | IsLessThan | IsGreaterThan | CompareTo,
            _,
        )
        | (In | Index | OptionalIndex | Size, _) => return operators::call(function, args, budget),
        (IndexOf | LastIndexOf, [Val::List(_), ..])
        | (IsSorted | Sum | Min | Max | First | Last | Slice | Flatten | Reverse | Distinct | Sort | Range, _)
        | (Unwrap | SetContains | SetEquivalent | SetIntersects, _) => return lists::call(function, args, budget),
        (Contains | StartsWith | EndsWith | Matches | Find | FindAll | CharAt | IndexOf | LastIndexOf, _)
        | (LowerAscii | UpperAscii | Replace | Split | Substring | Trim | Join | Quote | Interpolate, _) => {
            return strings::call(function, args, context);
        }
        (Dyn | TypeOf | ToBool | ToInt | ToUint | ToDouble | ToText | ToBytes | ToDuration | ToTimestamp, _)
        | (OptionalOf | OptionalOfNonZero | OptionalNone | HasValue | ValueOf | OrOptional | OrValue, _) => {
            convert::call
        }
        (Year | Month | DayOfYear | Date | DayOfMonth | DayOfWeek | Hours | Minutes | Seconds | Milliseconds, _) => {
            calendar::call
        }
        (ToUrl | IsUrl | Scheme | Host | Hostname | Port | EscapedPath | Query, _)
        | (ToIp | IsIp | IsCanonical | Family | IsUnspecified | IsLoopback | IsLinkLocalMulticast, _)
        | (
            IsLinkLocalUnicast | IsGlobalUnicast | ToCidr | IsCidr | ContainsIp | ContainsCidr | Masked | PrefixLength,
            _,
        ) => network::call,
        (ToQuantity | IsQuantity | Sign | IsInteger | AsInteger | AsFloat | Add | Sub, _) => quantity::call,
        (ToSemver | IsSemver | Major | Minor | Patch, _) => semver::call,
        (NamedFormat | Validate, _) => names::call,
    };
    // These libraries do no more than a few passes over their arguments.
    let setup = match (function, args) {
        (ToText, [Val::Timestamp(_)]) => 100,
        (ToText | ToQuantity | ToSemver | ToUrl | IsUrl, _) => 20,
        _ => 4,
    };
    budget.spend(setup + args.iter().map(length).sum::<u64>())?;
    library(function, args)
}

fn length(value: &Val) -> u64 {
    match value {
        Val::Text(text) => text.len() as u64,
        Val::Bytes(bytes) => bytes.len() as u64,
        Val::Url(url) => 4 * url.len() as u64,
        _ => 0,
    }
}
