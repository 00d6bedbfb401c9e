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
mod union;

pub(super) use lists::sorted_by_keys;
pub use names::named_format;

use super::expr::Function::{self, *};
use super::value::{Eval, Val};
use crate::pattern::Patterns;
use crd_guard_model::budget::Budget;

pub fn call<'a>(function: Function, args: &[Val<'a>], patterns: &Patterns, budget: &Budget) -> Eval<'a> {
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
            return strings::call(function, args, patterns, budget);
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
    budget.spend(setup + args.iter().map(strings::length).sum::<u64>())?;
    library(function, args)
}
