//! Resource quantities such as `500m` and `1.5Gi`.

use std::rc::Rc;

use crate::cel::expr::Function::{self, *};
use crate::cel::value::{Eval, Quantity, Stop, Val, unsupported};
use crate::text::split_digits;

const UNIT: i128 = 1_000_000_000;

/// The sign aside, a quantity is `whole.fraction × 10^decimal × 2^binary`.
struct Spelling<'t> {
    whole: &'t str,
    fraction: &'t str,
    decimal: i64,
    binary: u32,
}

impl<'t> Spelling<'t> {
    fn of(text: &'t str) -> Option<Self> {
        let (digits, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (decimal, binary) =
            if let Some(index) = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().position(|s| *s == suffix) {
                (3 * index as i64 - 9, 0)
            } else if let Some(index) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|s| *s == suffix) {
                (0, 10 * (index as u32 + 1))
            } else {
                (i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i64>().ok()? as i32), 0)
            };
        let spelling = Self { whole: digits.trim_start_matches('0'), fraction, decimal, binary };
        (!text.is_empty() && (spelling.is_short() || digits.len() + fraction.len() > 0)).then_some(spelling)
    }

    fn scale(&self) -> i64 {
        self.decimal - self.fraction.len() as i64
    }

    /// Whether Kubernetes keeps it in 64 bits. Such a quantity needs no digit at all.
    fn is_short(&self) -> bool {
        let digits = self.whole.len().max(1) + self.fraction.len();
        match self.binary as usize {
            0 => digits <= 18 && self.scale() >= -9,
            binary => self.fraction.is_empty() && digits + binary * 3 / 10 <= 14,
        }
    }

    /// Rounded up. `None` if it takes more than 128 bits.
    fn nanos(&self) -> Option<i128> {
        let digits = format!("0{}{}", self.whole, self.fraction).parse::<u128>().ok()?.checked_mul(1 << self.binary)?;
        let power = u32::try_from((self.scale() + 9).unsigned_abs()).ok().and_then(|n| 10u128.checked_pow(n));
        let nanos =
            if self.scale() >= -9 { digits.checked_mul(power?)? } else { digits.div_ceil(power.unwrap_or(u128::MAX)) };
        i128::try_from(nanos)
            .ok()
            .map(|nanos| if self.binary > 0 { nanos.min(i128::from(i64::MAX) * UNIT) } else { nanos })
    }
}

impl Quantity {
    fn parse(text: &str) -> Result<Self, Stop> {
        let spelling = Spelling::of(text).ok_or(Stop::Error)?;
        let nanos = spelling.nanos().ok_or_else(too_large)?;
        Ok(Self {
            nanos: if text.starts_with('-') { -nanos } else { nanos },
            whole: spelling.is_short() && spelling.scale() >= 0,
        })
    }

    fn integer(self) -> Option<i64> {
        i64::try_from(self.nanos / UNIT).ok().filter(|_| self.whole)
    }

    fn combine(self, function: Function, other: Self) -> Eval<'static> {
        let nanos =
            if function == Add { self.nanos.checked_add(other.nanos) } else { self.nanos.checked_sub(other.nanos) };
        let whole = if other.nanos == 0 { self.whole } else { other.whole && (self.whole || self.nanos == 0) };
        Ok(Val::Quantity(Rc::new(Self { nanos: nanos.ok_or_else(too_large)?, whole })))
    }
}

fn too_large() -> Stop {
    unsupported("a quantity of over 29 digits")
}

pub(super) fn call<'a>(function: Function, args: &[Val<'a>]) -> Eval<'a> {
    Ok(match (function, args) {
        (IsQuantity, [Val::Text(text)]) => Val::Bool(Spelling::of(text).is_some()),
        (ToQuantity, [Val::Text(text)]) => Val::Quantity(Rc::new(Quantity::parse(text)?)),
        (Sign, [Val::Quantity(quantity)]) => Val::Int(quantity.nanos.signum() as i64),
        (IsInteger, [Val::Quantity(quantity)]) => Val::Bool(quantity.integer().is_some()),
        (AsInteger, [Val::Quantity(quantity)]) => Val::Int(quantity.integer().ok_or(Stop::Error)?),
        (AsFloat, [Val::Quantity(quantity)]) => Val::Double(quantity.nanos as f64 / UNIT as f64),
        (Add | Sub, [Val::Quantity(a), Val::Quantity(b)]) => a.combine(function, **b)?,
        (Add | Sub, [Val::Quantity(a), Val::Int(b)]) => {
            a.combine(function, Quantity { nanos: i128::from(*b) * UNIT, whole: true })?
        }
        _ => return Err(Stop::Error),
    })
}
