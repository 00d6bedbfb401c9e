//! When an operation ends in an error though its arguments have values.
//!
//! Overflow is left out: no rule is proved harmless by arithmetic, and none is called risky for adding two sizes.

use crd_guard_apiserver::cel::expr::{Constant, Function};
use crd_guard_apiserver::cel::library::named_format;
use crd_guard_apiserver::cel::typing::Kind;

use super::term::{Form, Id, Made, TRUE, Terms};

/// Texts that surely convert.
const SAFE_DURATION: &str = r"^([0-9]{1,5}(\.[0-9]+)?(ns|us|µs|ms|s|m|h)){1,8}$";
const SAFE_NUMBER: &str = "^[+-]?[0-9]{1,18}$";

impl Terms<'_> {
    pub(super) fn precondition(&mut self, form: &Form, args: &[Id]) -> Made {
        let mut conditions = Vec::new();
        let function = match (form, args) {
            (Form::Field(name), _) => return self.make(Form::Has(name.clone()), args),
            (Form::Chained(..), _) => return self.make(Form::Succeeds(None), args),
            (Form::Call(Function::TypeOf), _) => return Ok(TRUE),
            (Form::Call(Function::In), &[_, container]) => return self.operand(Function::In, container, args),
            (Form::Less, _) => Function::Less,
            (Form::Matches(_), _) => Function::Matches,
            (Form::Call(function), _) => {
                conditions.push(self.domain(*function, args)?);
                *function
            }
            _ => return Ok(TRUE),
        };
        for &arg in args {
            conditions.push(self.operand(function, arg, args)?);
        }
        self.make(Form::And, &conditions)
    }

    /// The type check cannot rule out a null, nor the wrong half of an int-or-string.
    fn operand(&mut self, function: Function, operand: Id, args: &[Id]) -> Made {
        use Function::*;
        let origin = self.get(operand).origin;
        let mut conditions = Vec::new();
        if origin.nullable {
            let is_null = self.make(Form::OneOf([Constant::Null].into()), &[operand])?;
            conditions.push(self.not(is_null)?);
        }
        if origin.kind() == Some(Kind::IntOrText) && !matches!(function, ToText | ToInt | ToDouble | ToUint) {
            let kind = self.call(TypeOf, &[operand])?;
            let is_text = self.make(Form::OneOf([Constant::Type("string")].into()), &[kind])?;
            conditions.push(match function {
                Less | Plus | Minus | Times | Divide | Modulo if args.iter().any(|&arg| self.is_whole(arg)) => {
                    self.not(is_text)?
                }
                Size | Matches | Split | Find | Replace | Substring | IsQuantity | ToQuantity | ToDuration => is_text,
                _ => self.make(Form::Succeeds(Some(function)), args)?,
            });
        }
        self.make(Form::And, &conditions)
    }

    fn domain(&mut self, function: Function, args: &[Id]) -> Made {
        use Function::*;
        let Some(&last) = args.last() else { return Ok(TRUE) };
        let (constant, term) = (self.constant_of(last), self.get(last));
        let is_text = matches!(self.kind(last), None | Some(Kind::Text | Kind::IntOrText)) && !self.is_whole(last);
        match (function, args, &constant) {
            (Index, &[range, key], _) if self.is_key_of(key, range) => Ok(TRUE),
            (Index, &[map, key], _) if self.kind(map) == Some(Kind::Map) => self.call(In, &[key, map]),
            (Index, &[list, _], &Some(Constant::Int(index @ 0..))) if self.kind(list) == Some(Kind::List) => {
                self.is_larger(list, index)
            }
            (Substring | CharAt, &[text, _], &Some(Constant::Int(index @ 0..))) => self.is_larger(text, index - 1),
            (Min | Max, ..) => self.is_larger(last, 0),
            (ValueOf, ..)
                if term.form == Form::Call(NamedFormat) && term.args.iter().all(|&name| self.is_format(name)) =>
            {
                Ok(TRUE)
            }
            (ValueOf, ..) => self.call(HasValue, args),
            (ToUrl, ..) => self.call(IsUrl, args),
            (ToQuantity, ..) => self.call(IsQuantity, args),
            (ToSemver, ..) => self.call(IsSemver, args),
            (AsInteger, ..) => self.call(IsInteger, args),
            (ToIp | ContainsIp | ContainsCidr, ..) if matches!(term.form, Form::Call(ToIp | ToCidr | Masked)) => {
                Ok(TRUE)
            }
            (ToIp | IsCanonical | ContainsIp, ..) => self.call(IsIp, &[last]),
            (ToCidr | ContainsCidr, ..) => self.call(IsCidr, &[last]),
            (ToDuration | ToInt | ToDouble | ToTimestamp | ToBool, ..) if !is_text => Ok(TRUE),
            // A constant that does not convert has been folded to an error.
            (ToTimestamp | Find | FindAll, _, Some(_)) => Ok(TRUE),
            (Divide | Modulo, _, Some(divisor)) if !matches!(divisor, Constant::Int(0) | Constant::Uint(0)) => Ok(TRUE),
            (ToDuration | ToInt | ToDouble, ..) if self.kind(last) == Some(Kind::Text) => {
                let safe = Form::Matches(if function == ToDuration { SAFE_DURATION } else { SAFE_NUMBER }.into());
                let either = [self.make(safe, args)?, self.make(Form::Succeeds(Some(function)), args)?];
                self.or(&either)
            }
            (Index | Divide | Modulo | Matches | Find | FindAll | CharAt | Substring | Slice | Interpolate, ..)
            | (ToBool | ToInt | ToUint | ToDouble | ToDuration | ToTimestamp, ..)
            | (IndexOf | LastIndexOf, [_, _, _], _) => self.make(Form::Succeeds(Some(function)), args),
            _ => Ok(TRUE),
        }
    }

    fn is_format(&self, name: Id) -> bool {
        matches!(self.constant_of(name), Some(Constant::Text(name)) if named_format(&name).is_some())
    }
}
