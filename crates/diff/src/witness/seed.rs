//! First guesses at a witness: the offending value, inside the least that its parents require.

use crd_guard_apiserver::context::Context;
use crd_guard_model::budget::Undecided;
use crd_guard_model::crd::Crd;
use crd_guard_model::path::{Path, Segment};
use crd_guard_model::schema::{Place, Types};
use serde_json::{Map, Value};

use crate::edit::{Edit, Example};
use crate::sample::{self, ANY_KEY};

type Values = Result<Vec<Value>, Undecided>;

pub fn objects(old: Place, new: Place, path: &Path, edit: &Edit, context: &Context) -> Values {
    let mut segments = path.segments();
    if let (Edit::Required, Some((_, parent))) = (edit, segments.split_last()) {
        segments = parent;
    }
    let Some(place) = old.reach(segments) else { return Ok(Vec::new()) };
    let mut objects = Vec::new();
    for value in offending(place, new.reach(segments), edit, context)? {
        objects.extend(embed(old, segments, value, context)?);
    }
    Ok(objects)
}

fn offending(old: Place, new: Option<Place>, edit: &Edit, context: &Context) -> Values {
    let of_type = |types| sample::one_of_type(old, types, context);
    let outside = |types: Types| -> Values {
        let lost = [Types::STRING, Types::INTEGER, Types::FRACTION, Types::BOOLEAN, Types::OBJECT, Types::ARRAY];
        let lost = lost.into_iter().filter(|lost| !types.overlaps(*lost));
        lost.map(of_type).filter_map(Result::transpose).take(2).collect()
    };
    Ok(match edit {
        Edit::Dropped | Edit::RulesAdded(_) => Vec::from_iter(sample::one(old, context)?),
        Edit::Required => Vec::from_iter(of_type(Types::OBJECT)?),
        Edit::Closed => {
            let with_unknown = |mut fields: Map<String, Value>| {
                fields.insert("unknownField".into(), "a".into());
                Value::Object(fields)
            };
            Vec::from_iter(sample::object(old, 0, context)?.map(with_unknown))
        }
        Edit::Retyped { example: Some(value), .. } => vec![value.clone()],
        Edit::Retyped { after, .. } | Edit::Typed(after) => outside(*after)?,
        Edit::Narrowed(limits) => {
            let mut values = Vec::new();
            for limit in limits {
                values.extend(build(&limit.rejects, old, context)?);
            }
            values
        }
        Edit::Merge { .. } => {
            let item = match new.map(|new| &new.node.keywords().list_map_keys) {
                Some(keys) if !keys.is_empty() => with_keys(old.items(), keys, context)?,
                _ => sample::one(old.items(), context)?,
            };
            Vec::from_iter(item.map(|item| Value::Array(vec![item.clone(), item])))
        }
        Edit::Default { .. }
        | Edit::RulesRetyped(_)
        | Edit::Unappliable
        | Edit::EnumWidened(_)
        | Edit::Optional
        | Edit::Undecided { .. } => Vec::new(),
    })
}

fn with_keys(item: Place, keys: &[impl AsRef<str>], context: &Context) -> Result<Option<Value>, Undecided> {
    let Some(mut fields) = sample::object(item, 0, context)? else { return Ok(None) };
    for (key, place) in keys.iter().filter_map(|key| Some((key.as_ref(), item.field(key.as_ref())?))) {
        fields.extend(sample::one(place, context)?.map(|value| (key.to_owned(), value)));
    }
    Ok(Some(Value::Object(fields)))
}

fn build(example: &Example, place: Place, context: &Context) -> Values {
    Ok(match example {
        Example::Values(values, _) => values.clone(),
        Example::Characters(length) => {
            context.budget.spend(*length)?;
            vec!["a".repeat(usize::try_from(*length).or(Err(Undecided::Budget))?).into()]
        }
        Example::Items(length) => Vec::from_iter(sample::list(place, *length, context)?),
        Example::Fields(size) => Vec::from_iter(sample::object(place, *size, context)?.map(Value::Object)),
    })
}

fn embed(place: Place, segments: &[Segment], value: Value, context: &Context) -> Result<Option<Value>, Undecided> {
    let Some((segment, rest)) = segments.split_first() else { return Ok(Some(value)) };
    let Some(inner) = place.enter(segment) else { return Ok(None) };
    let Some(value) = embed(inner, rest, value, context)? else { return Ok(None) };
    let name = match segment {
        Segment::Field(name) => name.as_str(),
        Segment::Values => ANY_KEY,
        Segment::Items => {
            let length = sample::count_range(place, |node| node.keywords().item_count).min.max(1);
            let Some(Value::Array(mut items)) = sample::list(place, length, context)? else { return Ok(None) };
            match (items.first_mut(), value) {
                // A map list's item keeps the keys that it was given.
                (Some(Value::Object(first)), Value::Object(fields)) if !rest.is_empty() => first.extend(fields),
                (Some(first), value) => *first = value,
                (None, _) => {}
            }
            return Ok(Some(Value::Array(items)));
        }
    };
    let Some(mut fields) = sample::object(place, 0, context)? else { return Ok(None) };
    let is_full = sample::count_range(place, |node| node.keywords().property_count).max <= fields.len() as u64;
    if is_full && !fields.contains_key(name) {
        let filler = fields.keys().find(|filler| !place.always_has(filler)).cloned();
        filler.and_then(|filler| fields.remove(&filler));
    }
    fields.insert(name.into(), value);
    Ok(Some(Value::Object(fields)))
}

/// Gives `object` its `apiVersion`, `kind` and, unless its name is the point, a name.
pub fn identify(object: &mut Value, crd: &Crd, version: &str, root: Place, context: &Context) -> Result<(), Undecided> {
    let Value::Object(fields) = object else { return Ok(()) };
    fields.insert("apiVersion".into(), format!("{}/{version}", crd.spec.group).into());
    fields.insert("kind".into(), crd.spec.names.kind.as_str().into());
    let Some(place) = root.field("metadata").and_then(|metadata| metadata.field("name")) else { return Ok(()) };
    let sampled = sample::one(place, context)?;
    let Value::Object(metadata) = fields.entry("metadata").or_insert_with(|| Map::new().into()) else { return Ok(()) };
    if metadata.get("name").is_none_or(|name| Some(name) == sampled.as_ref()) {
        let preferred = Value::from("witness");
        let name = if sample::fits(place, &preferred, context)? { Some(preferred) } else { sampled };
        metadata.extend(name.map(|name| ("name".to_owned(), name)));
    }
    Ok(())
}
