//! A new keyword changes nothing if an old rule demanded the same. To find out, the keyword is restated as a rule.

use crd_guard_apiserver::cel::typing::Kind;
use crd_guard_apiserver::context::Context;
use crd_guard_model::schema::{CelRule, Keywords, Node, Place};
use serde_json::Value;

use super::encode::Claim;
use super::junctors::{MAX_NESTING, is_about_presence};
use super::lower::Write;
use super::proof::{PROOF_STEPS, Proof};

/// Whether the rules of `old` already reject all that this keyword of `new` does.
pub fn rules_imply_keyword(old: Place, new: &Node, keyword: &str, context: &Context) -> bool {
    // Rules are not run on a null.
    let has_rules = !old.node.keywords().rules.is_empty() && !old.node.nullable;
    has_rules && restated(Kind::of(old.node), new, keyword).is_some_and(|rule| implies(old, rule, context))
}

pub fn rules_require(old: Place, name: &str, context: &Context) -> bool {
    rules_settle(old, name, "", context)
}

pub fn rules_forbid(old: Place, name: &str, context: &Context) -> bool {
    rules_settle(old, name, "!", context)
}

fn rules_settle(old: Place, name: &str, negation: &str, context: &Context) -> bool {
    let rules = &old.node.keywords().rules;
    let scan = rules.iter().map(|rule| rule.rule.len() as u64 / 16).sum();
    is_plain(name)
        && context.budget.spend(scan).is_ok()
        && rules.iter().any(|rule| rule.rule.contains(name))
        && implies(old, format!("{negation}has(self.{name})"), context)
}

/// JSON's strings and numbers are CEL literals too.
fn restated(kind: Kind, new: &Node, keyword: &str) -> Option<String> {
    let keywords = new.keywords();
    let bound =
        |operator, exclusive, limit: f64| format!("self {operator}{} {limit:?}", if exclusive { "" } else { "=" });
    Some(match (keyword, kind) {
        ("minimum", Kind::Int | Kind::Double) => bound('>', keywords.exclusive_minimum, keywords.minimum?),
        ("maximum", Kind::Int | Kind::Double) => bound('<', keywords.exclusive_maximum, keywords.maximum?),
        ("enum", Kind::Text | Kind::Int) => format!("self in {}", keywords.choices.as_ref()?.text()),
        ("pattern", Kind::Text) => format!("self.matches({})", Value::from(keywords.pattern.as_deref()?)),
        ("minLength", Kind::Text) => format!("size(self) >= {}", keywords.length.min),
        ("maxLength", Kind::Text) => format!("size(self) <= {}", keywords.length.max),
        ("minItems", Kind::List) => format!("size(self) >= {}", keywords.item_count.min),
        ("maxItems", Kind::List) => format!("size(self) <= {}", keywords.item_count.max),
        ("minProperties", Kind::Map) => format!("size(self) >= {}", keywords.property_count.min),
        ("maxProperties", Kind::Map) => format!("size(self) <= {}", keywords.property_count.max),
        ("allOf" | "anyOf" | "oneOf" | "not", Kind::Object) => junctors(new, new, 0)?,
        _ => return None,
    })
}

/// The junctors of `test`, if they only ask which fields of `object` are present.
fn junctors(test: &Node, object: &Node, depth: usize) -> Option<String> {
    let member = |member: &Node| {
        // A null meets `required` but fails `has`, and the old rules did not see a new default.
        let has = |name: &str| {
            let field = object.property(name).filter(|field| !field.nullable && !field.has_default());
            field.filter(|_| is_plain(name)).map(|_| format!("has(self.{name}) && "))
        };
        let required = member.required.iter().map(|name| has(name)).collect::<Option<String>>()?;
        let is_understood = depth < MAX_NESTING && is_about_presence(member);
        Some(format!("({required}{})", is_understood.then(|| junctors(member, object, depth + 1))??))
    };
    let each = |members: &[Node]| members.iter().map(member).collect::<Option<Vec<_>>>();
    let Keywords { all_of, any_of, one_of, not, .. } = test.keywords();
    let mut parts = each(all_of)?;
    if !any_of.is_empty() {
        parts.push(format!("({})", each(any_of)?.join(" || ")));
    }
    if !one_of.is_empty() {
        parts.push(format!("[{}].exists_one(holds, holds)", each(one_of)?.join(", ")));
    }
    if let Some(not) = not {
        parts.push(format!("!{}", member(not)?));
    }
    parts.push("true".into());
    Some(parts.join(" && "))
}

fn is_plain(name: &str) -> bool {
    name.bytes().all(|letter| letter.is_ascii_alphanumeric())
}

fn implies(old: Place, rule: String, context: &Context) -> bool {
    let rule = CelRule { rule: rule.into(), optional_old_self: false };
    let mut proof = Proof::new(old, old, context);
    context.budget.portion(PROOF_STEPS, || proof.is_possible(Claim::Rejects, &rule, Write::Any)) == Ok(false)
}
