//! Turns a rule's text into an [`Expr`], through the cel crate's parser.

use cel::common::ast::{self, EntryExpr, IdedExpr, LiteralValue, operators};
use cel::parser::PrattParser;
use crd_guard_model::budget::{Budget, Undecided};
use crd_guard_model::quote;

use super::expr::{Access, Constant, Expr, Field, Function, Loop, Op};
use super::library::named_format;
use super::nesting::tree_depth;
use super::typing::unescape;

/// Everything that walks an expression recurses, the parser included.
const MAX_DEPTH: usize = 128;

const TYPE_NAMES: [&str; 15] = [
    "bool",
    "int",
    "uint",
    "double",
    "string",
    "bytes",
    "list",
    "map",
    "null_type",
    "type",
    "optional_type",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "net.IP",
    "net.CIDR",
];

pub(super) fn parse(source: &str, budget: &Budget) -> Result<Expr, Undecided> {
    budget.spend(100 + source.len() as u64)?;
    let depth = tree_depth(source);
    if depth > MAX_DEPTH {
        return Err(Undecided::Unsupported("a CEL rule that is nested too deeply".into()));
    }
    // The parser copies a call's arguments at every level.
    budget.spend(source.len() as u64 * (6 + depth as u64 / 2))?;
    let parser = PrattParser::new()
        .enable_optional_syntax(true)
        .enable_ident_escape_syntax(true)
        .enable_variadic_operator_asts(true)
        .error_recovery_limit(0);
    let parsed = parser.parse(source).map_err(|_| malformed())?;
    Resolver { variables: vec!["self", "oldSelf"] }.expr(&parsed)
}

fn malformed() -> Undecided {
    Undecided::Unsupported("a CEL rule that does not parse".into())
}

fn unknown(what: &str, name: &str) -> Undecided {
    Undecided::Unsupported(format!("a CEL rule with the unknown {what} `{}`", quote::brief(name, 64)))
}

fn leaf(op: Op) -> Expr {
    Expr { op, args: Vec::new() }
}

fn field(written: &str) -> Field {
    Field { written: written.into(), unescaped: unescape(written).into() }
}

fn identifier(parsed: &IdedExpr) -> Option<&str> {
    if let ast::Expr::Ident(name) = &parsed.expr { Some(name) } else { None }
}

fn as_call(parsed: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    if let ast::Expr::Call(call) = &parsed.expr { Some((&call.func_name, &call.args)) } else { None }
}

/// A macro's arguments.
struct LoopParts<'p> {
    kind: Loop,
    range: &'p IdedExpr,
    variables: Vec<&'p str>,
    condition: Option<&'p IdedExpr>,
    result: Option<&'p IdedExpr>,
}

impl<'p> LoopParts<'p> {
    /// Undoes the parser's expansion of a standard macro.
    fn of_expansion(expansion: &'p ast::ComprehensionExpr) -> Option<Self> {
        let appended = |step| match as_call(step)? {
            (operators::ADD, [_, IdedExpr { expr: ast::Expr::List(list), .. }]) => list.elements.first(),
            _ => None,
        };
        let (kind, condition, result) = match as_call(&expansion.loop_step)? {
            (operators::LOGICAL_AND, [_, condition]) => (Loop::All, Some(condition), None),
            (operators::LOGICAL_OR, [_, condition]) => (Loop::Exists, Some(condition), None),
            (operators::CONDITIONAL, [condition, step, _]) => match appended(step) {
                None => (Loop::ExistsOne, Some(condition), None),
                result => (Loop::Collect, Some(condition), result),
            },
            _ => (Loop::Collect, None, Some(appended(&expansion.loop_step)?)),
        };
        Some(Self { kind, range: &expansion.iter_range, variables: vec![&expansion.iter_var], condition, result })
    }

    /// The macros that the parser does not know, and leaves as calls.
    fn of_call(call: &'p ast::CallExpr) -> Option<Self> {
        let (kind, variables) = match (call.func_name.as_str(), call.args.len()) {
            ("all", 3) => (Loop::All, 2),
            ("exists", 3) => (Loop::Exists, 2),
            ("exists_one" | "existsOne", 3) => (Loop::ExistsOne, 2),
            ("transformList", 3 | 4) => (Loop::Collect, 2),
            ("transformMap", 3 | 4) => (Loop::TransformMap, 2),
            ("transformMapEntry", 3 | 4) => (Loop::TransformMapEntry, 2),
            ("sortBy", 2) => (Loop::SortBy, 1),
            ("optMap", 2) => (Loop::OptMap, 1),
            ("optFlatMap", 2) => (Loop::OptFlatMap, 1),
            _ => return None,
        };
        let (variables, body) = call.args.split_at_checked(variables)?;
        let (condition, result) = match (kind, body) {
            (Loop::All | Loop::Exists | Loop::ExistsOne, _) => (body.first(), None),
            (_, [condition, result]) => (Some(condition), Some(result)),
            _ => (None, body.first()),
        };
        let variables = variables.iter().map(identifier).collect::<Option<_>>()?;
        Some(Self { kind, range: call.target.as_deref()?, variables, condition, result })
    }
}

struct Resolver<'p> {
    variables: Vec<&'p str>,
}

impl<'p> Resolver<'p> {
    fn expr(&mut self, parsed: &'p IdedExpr) -> Result<Expr, Undecided> {
        if let Some(name) = self.free_name(parsed) {
            let known = TYPE_NAMES.into_iter().find(|known| *known == name).ok_or_else(|| unknown("name", &name))?;
            return Ok(leaf(Op::Constant(Constant::Type(known))));
        }
        match &parsed.expr {
            ast::Expr::Literal(literal) => Ok(leaf(Op::Constant(constant(literal)))),
            ast::Expr::Ident(name) => self.variable(name).map(Op::Variable).map(leaf).ok_or_else(malformed),
            ast::Expr::Select(select) => {
                let access = if select.test { Access::Presence } else { Access::Value };
                self.apply(Op::Select(field(&select.field), access), [&*select.operand])
            }
            ast::Expr::List(list) => {
                let is_optional = |index| list.optional_indices.binary_search(&index).is_ok();
                self.apply(Op::List((0..list.elements.len()).map(is_optional).collect()), &list.elements)
            }
            ast::Expr::Map(map) => self.map(map),
            ast::Expr::Comprehension(expansion) => {
                self.looped(LoopParts::of_expansion(expansion).ok_or_else(malformed)?)
            }
            ast::Expr::Call(call) => match LoopParts::of_call(call) {
                Some(parts) => self.looped(parts),
                None => self.call(call),
            },
            ast::Expr::Struct(message) => Err(unknown("type", &message.type_name)),
            ast::Expr::Unspecified => Err(malformed()),
        }
    }

    fn apply(&mut self, op: Op, parsed: impl IntoIterator<Item = &'p IdedExpr>) -> Result<Expr, Undecided> {
        let mut args = Vec::new();
        for arg in parsed {
            args.push(self.expr(arg)?);
        }
        Ok(Expr { op, args })
    }

    fn variable(&self, name: &str) -> Option<usize> {
        self.variables.iter().rposition(|known| *known == name.trim_start_matches('.'))
    }

    /// A dotted name that does not start with a variable: a type, or a function's namespace.
    fn free_name(&self, parsed: &IdedExpr) -> Option<String> {
        match &parsed.expr {
            ast::Expr::Ident(name) => self.variable(name).is_none().then(|| name.clone()),
            ast::Expr::Select(select) => Some(format!("{}.{}", self.free_name(&select.operand)?, select.field)),
            _ => None,
        }
    }

    fn map(&mut self, map: &'p ast::MapExpr) -> Result<Expr, Undecided> {
        let (mut optional, mut args) = (Vec::new(), Vec::new());
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(malformed()) };
            optional.push(entry.optional);
            args.extend([&entry.key, &entry.value]);
        }
        self.apply(Op::Map(optional), args)
    }

    fn call(&mut self, call: &'p ast::CallExpr) -> Result<Expr, Undecided> {
        let namespace = call.target.as_deref().and_then(|target| self.free_name(target));
        let receiver = call.target.as_deref().filter(|_| namespace.is_none());
        let name = namespace.map_or_else(|| call.func_name.clone(), |space| format!("{space}.{}", call.func_name));
        let op = match (name.as_str(), call.args.as_slice()) {
            (operators::LOGICAL_AND, _) => Op::And,
            (operators::LOGICAL_OR, _) => Op::Or,
            (operators::CONDITIONAL, _) => Op::If,
            (
                operators::OPT_SELECT,
                [operand, IdedExpr { expr: ast::Expr::Literal(LiteralValue::String(name)), .. }],
            ) => {
                return self.apply(Op::Select(field(name), Access::Optional), [operand]);
            }
            ("unwrapOpt", []) => Op::Call(Function::Unwrap),
            (name, []) if let Some(format) = name.strip_prefix("format.").filter(|f| named_format(f).is_some()) => {
                let name = leaf(Op::Constant(Constant::Text(format.into())));
                let lookup = Expr { op: Op::Call(Function::NamedFormat), args: vec![name] };
                return Ok(Expr { op: Op::Call(Function::ValueOf), args: vec![lookup] });
            }
            (name, args) => {
                let arguments = args.len() + usize::from(receiver.is_some());
                Op::Call(Function::named(name, arguments).ok_or_else(|| unknown("function", name))?)
            }
        };
        self.apply(op, receiver.into_iter().chain(&call.args))
    }

    fn looped(&mut self, parts: LoopParts<'p>) -> Result<Expr, Undecided> {
        let mut args = vec![self.expr(parts.range)?];
        let outer = self.variables.len();
        self.variables.extend(&parts.variables);
        for part in [parts.condition, parts.result] {
            args.push(match part {
                Some(part) => self.expr(part)?,
                None => leaf(Op::Constant(Constant::Bool(true))),
            });
        }
        self.variables.truncate(outer);
        Ok(Expr { op: Op::Loop(parts.kind, parts.variables.len()), args })
    }
}

fn constant(literal: &LiteralValue) -> Constant {
    match literal {
        LiteralValue::Null => Constant::Null,
        LiteralValue::Boolean(value) => Constant::Bool(**value),
        LiteralValue::Int(value) => Constant::Int(**value),
        LiteralValue::UInt(value) => Constant::Uint(**value),
        LiteralValue::Double(value) => Constant::Double(value.to_bits()),
        LiteralValue::String(value) => Constant::Text(value.inner().into()),
        LiteralValue::Bytes(value) => Constant::Bytes(value.inner().into()),
    }
}
