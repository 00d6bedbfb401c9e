//! Proof for a finding: a whole object that the old CRD keeps and the new one rejects or prunes. Each is replayed
//! through both schemas before it is shown, and a finding has none rather than a wrong one.

mod moves;
mod search;
mod seed;

use search::Search;
use serde_json::Value;

use crate::budget::Undecided;
use crate::context::Context;
use crate::finding::Finding;
use crate::update::{Side, Update};

const STEPS_FOR_ONE: u64 = 6_000_000;
const STEPS_FOR_ALL: u64 = 400_000_000;

struct Witness {
    object: Value,
    before: Option<Value>,
}

pub(crate) fn attach(update: &Update, findings: &mut [Finding], context: &Context) {
    context.budget.apart(STEPS_FOR_ALL, || {
        for finding in findings {
            if let Ok(Some(witness)) = context.budget.portion(STEPS_FOR_ONE, || find(update, finding, context)) {
                finding.witness = Some(witness.object);
                finding.witness_before = witness.before;
            }
        }
    });
}

fn find(update: &Update, finding: &Finding, context: &Context) -> Result<Option<Witness>, Undecided> {
    let (Some((from, to)), Some(edit), Some(path)) = (finding.meeting(), finding.edit(), &finding.path) else {
        return Ok(None);
    };
    if !update.old.serves(from) {
        return Ok(None);
    }
    let (old, new) = (update.root(Side::Old, from, context)?, update.root(Side::New, to, context)?);
    let unconverted_storage = update.old.storage_version().filter(|_| !update.old.converts_by_webhook());
    let storage = unconverted_storage.map(|version| update.root(Side::Old, &version.name, context)).transpose()?;
    let search = Search {
        old: old.place(),
        new: new.place(),
        storage: storage.as_ref().map(|root| root.place()),
        path,
        edit,
        context,
    };

    for mut object in seed::objects(old.place(), new.place(), path, edit, context)? {
        seed::identify(&mut object, update.old, from, old.place(), context)?;
        if let Some(witness) = search.from(object)? {
            return Ok(Some(witness));
        }
    }
    Ok(None)
}
