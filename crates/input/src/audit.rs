//! Audits the CRDs of one bundle.

use crd_guard_core::Settings;

use crate::bundle::Bundle;
use crate::error::Error;
use crate::review::{Action, Pair, Review, no_crds};

/// Lists what will block a later upgrade of each CRD.
pub fn audit<'a>(bundle: &'a Bundle, settings: &Settings) -> Result<Review<'a>, Error> {
    if bundle.is_empty() {
        return Err(no_crds());
    }
    let results = bundle.crds().map(|manifest| {
        let json = manifest.json();
        let mut report = crd_guard_core::audit(&manifest.parse_installed(&json)?, &json, settings);
        bundle.check_webhook(&mut report, settings);
        Ok((report, Pair { action: Action::Audited, old: None, new: Some(manifest), by_kubectl: false }))
    });
    let mut review = Review::new(results.collect::<Result<_, Error>>()?, &[], &[bundle], settings);
    let unknown = bundle.crds().filter(|manifest| !manifest.lists_stored_versions()).count();
    if unknown > 0 {
        let all = bundle.crds().len();
        let cause = format!(
            "{unknown} of {all} CRDs have no `status.storedVersions`; only a cluster shows a pending migration"
        );
        review.notes.insert(0, Error::in_file("", cause));
    }
    Ok(review)
}
