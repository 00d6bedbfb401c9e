//! Whether changed `allOf`, `anyOf`, `oneOf` or `not` reject a value that was valid.

use crd_guard_apiserver::context::Context;
use crd_guard_apiserver::object::limits::{broken_junctor, satisfies};
use crd_guard_model::budget::Undecided;
use crd_guard_model::schema::{Keywords, Node, Place, Types};
use serde_json::{Map, Value};

use super::classes::{FieldValues, ValueClasses, with_members};
use super::limit_check::no_example;
use crate::sample;

/// The search recurses once for each field that the junctors name.
const MOST_FIELDS: usize = 200;

type Found = Result<Option<(&'static str, Value)>, Undecided>;

/// Whether the old junctors plainly imply the new ones, by having the same members. False proves nothing.
pub fn are_implied(old: Place, new: &Node, context: &Context) -> bool {
    let (was, now) = (old.node.keywords(), new.keywords());
    let within = |few: &[Node], many: &[Node]| {
        few == many
            || (context.budget.spend((few.len() as u64).saturating_mul(4 * many.len() as u64)).is_ok()
                && few.iter().all(|member| many.contains(member)))
    };
    let offers = |members: &[Node]| !members.is_empty() && within(members, &now.any_of);
    let same_one_of =
        was.one_of.len() == now.one_of.len() && within(&was.one_of, &now.one_of) && within(&now.one_of, &was.one_of);
    let is_old_format = |member: &Node| {
        let format = Keywords { format: was.format.clone(), ..Keywords::default() };
        was.format.is_some() && *member == Node { keywords: Some(format.into()), ..Node::default() }
    };
    (within(&now.all_of, &was.all_of) || now.all_of.iter().all(is_old_format))
        && (now.any_of.is_empty() || offers(&was.any_of) || offers(&was.one_of) || now.any_of.iter().any(is_old_format))
        && (now.one_of.is_empty() || same_one_of)
        && (now.not.is_none() || was.not == now.not)
}

/// The junctor that rejects an old value, and that value. None proves that there is none.
pub fn counter_example(old: Place, new: Place, context: &Context) -> Found {
    let tests = with_members(old.node.branches().chain(new.node.branches()));
    let types = old.types() & new.types();
    let mut classes = ValueClasses::new(context);
    for value in classes.values(old, types - Types::OBJECT, &tests)? {
        if let Some(keyword) = broken_junctor(new.node.keywords(), &value, context)? {
            return Ok(Some((keyword, value)));
        }
    }
    if types.overlaps(Types::OBJECT) {
        let FieldValues { mut base, fields } = classes.choices(old, &tests)?;
        if fields.len() > MOST_FIELDS {
            return Err(Undecided::Unsupported("they name too many fields".into()));
        }
        context.budget.spend((new.node.properties.len() as u64).saturating_mul(tests.len() as u64) / 8)?;
        let defaults = new_defaults(new, &tests)?;
        if let Some(found) = (Search { old, new, defaults, context }).assign(&mut base, &fields)? {
            return Ok(Some(found));
        }
    }
    if classes.is_complete { Ok(None) } else { Err(no_example()) }
}

fn new_defaults(new: Place, tests: &[&Node]) -> Result<Map<String, Value>, Undecided> {
    let mut defaults = Map::new();
    for (name, node) in &new.node.properties {
        if let Some(default) = &node.keywords().default
            && tests.iter().any(|test| test.requires(name) || test.property(name).is_some())
        {
            defaults.insert(name.to_string(), default.value()?.clone());
        }
    }
    Ok(defaults)
}

type Fields<'f> = [(&'f str, Vec<Option<Value>>)];

/// Gives the fields values one by one, and turns back once the old schema is sure to reject or the new to accept.
/// So a `oneOf` over n fields takes about n² steps, not 2ⁿ.
struct Search<'s> {
    old: Place<'s>,
    new: Place<'s>,
    defaults: Map<String, Value>,
    context: &'s Context,
}

impl Search<'_> {
    fn assign(&self, object: &mut Map<String, Value>, open: &Fields) -> Found {
        let Some(((name, values), rest)) = open.split_first() else { return self.try_whole(object) };
        let as_old = Partial { object, defaults: &Map::new(), open, context: self.context };
        let as_new = Partial { defaults: &self.defaults, ..as_old };
        if as_old.junctors(self.old.node)? == Some(false) || as_new.junctors(self.new.node)? == Some(true) {
            return Ok(None);
        }
        for value in values {
            object.extend(value.clone().map(|value| ((*name).to_owned(), value)));
            let found = self.assign(object, rest)?;
            object.remove(*name);
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn try_whole(&self, object: &Map<String, Value>) -> Found {
        let value = Value::Object(object.clone());
        self.context.budget.spend(16 + value.to_string().len() as u64)?;
        if !sample::fits(self.old, &value, self.context)? {
            return Ok(None);
        }
        let mut defaulted = self.defaults.clone();
        defaulted.extend(object.clone());
        let broken = broken_junctor(self.new.node.keywords(), &Value::Object(defaulted), self.context)?;
        Ok(broken.map(|keyword| (keyword, value)))
    }
}

/// An object whose `open` fields are not settled. Its answers are None where they depend on those.
#[derive(Clone, Copy)]
struct Partial<'p> {
    object: &'p Map<String, Value>,
    defaults: &'p Map<String, Value>,
    open: &'p Fields<'p>,
    context: &'p Context,
}

type Truth = Result<Option<bool>, Undecided>;

impl Partial<'_> {
    fn field(&self, name: &str) -> Option<Option<&Value>> {
        let is_open = self.open.binary_search_by(|(open, _)| (*open).cmp(name)).is_ok();
        (!is_open).then(|| self.object.get(name).or(self.defaults.get(name)))
    }

    fn passes(&self, test: &Node) -> Truth {
        self.context.budget.spend(4 + 2 * (test.required.len() + test.properties.len()) as u64)?;
        let keywords = test.keywords();
        let needs_whole = keywords.choices.is_some()
            || keywords.property_count != crd_guard_model::schema::Count::ANY
            || test.additional != crd_guard_model::schema::Additional::Unset;
        let mut truths =
            vec![Some(test.types().overlaps(Types::OBJECT)), (!needs_whole).then_some(true), self.junctors(test)?];
        truths.extend(test.required.iter().map(|name| Some(self.field(name)?.is_some())));
        for (name, node) in &test.properties {
            truths.push(match self.field(name) {
                Some(Some(value)) => Some(satisfies(node, value, self.context)?),
                Some(None) => Some(true),
                None => (*node == Node::default()).then_some(true),
            });
        }
        Ok(all(&truths))
    }

    fn junctors(&self, node: &Node) -> Truth {
        let keywords = node.keywords();
        let each = |members: &[Node]| members.iter().map(|member| self.passes(member)).collect::<Result<Vec<_>, _>>();
        let mut truths = each(&keywords.all_of)?;
        for (members, most) in [(&keywords.any_of, usize::MAX), (&keywords.one_of, 1)] {
            let members = each(members)?;
            let sure = members.iter().filter(|truth| **truth == Some(true)).count();
            let possible = members.iter().filter(|truth| **truth != Some(false)).count();
            truths.push(match (sure, possible) {
                _ if members.is_empty() => Some(true),
                _ if possible == 0 || sure > most => Some(false),
                _ => (sure > 0 && possible <= most).then_some(true),
            });
        }
        if let Some(not) = &keywords.not {
            truths.push(self.passes(not)?.map(|passes| !passes));
        }
        Ok(all(&truths))
    }
}

fn all(truths: &[Option<bool>]) -> Option<bool> {
    if truths.contains(&Some(false)) { Some(false) } else { (!truths.contains(&None)).then_some(true) }
}
