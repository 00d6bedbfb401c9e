//! `lint`: the CRDs of one bundle, each as if it were new.

use crd_guard_core::accept::Problem;
use crd_guard_core::{Change, CrdReport, KubeVersion, Lint, Mode, Objects, Rule, Settings, SourceLine, judge, quote};

use super::acceptance::{self, Sent};
use super::conflicts::Holders;
use super::examples;
use crate::bundle::Bundle;
use crate::error::Error;
use crate::manifest::Manifest;
use crate::review::{Action, Pair, Review, no_crds};
use crate::threads::Threads;

/// Whether the API server accepts each CRD, and the objects beside it in a bundle from [`Bundle::for_lint`].
/// `installed` may hold a cluster's other CRDs, whose names are taken.
pub fn lint<'a>(bundle: &'a Bundle, installed: &Bundle, settings: &Settings) -> Result<Review<'a>, Error> {
    lint_on(Threads::ONE, bundle, installed, settings)
}

/// [`lint`], on several threads.
pub fn lint_on<'a>(
    threads: Threads,
    bundle: &'a Bundle,
    installed: &Bundle,
    settings: &Settings,
) -> Result<Review<'a>, Error> {
    let kubernetes = settings.kube_version.unwrap_or(KubeVersion::NEWEST);
    let others = installed.neighbours.iter().filter(|crd| bundle.get(crd.name()).is_none());
    let holders = Holders::of(bundle.crds().chain(others));
    let by_kind = examples::by_kind(&bundle.examples);
    let pair = |new| Pair { action: Action::Added, old: None, new, by_kubectl: false };
    let linted = threads.try_map(&Vec::from_iter(bundle.crds()), |&manifest| {
        let json = manifest.json();
        let crd = manifest.parse(&json)?;
        let linted = acceptance::lint(None, Sent { manifest, crd: &crd, json: &json }, kubernetes, true);
        let mut lints = linted.lints;
        let mut report = CrdReport::named(manifest.name());
        if !lints.iter().any(|lint| lint.rule == Rule::CrdInvalid) {
            report = judge(Change::Create(&crd), settings, Objects::Unknown, Mode::Review);
            let own = by_kind.get(&(manifest.group(), manifest.kind())).map_or(&[][..], Vec::as_slice);
            lints.extend(examples::lint(&crd, own, kubernetes));
        }
        lints.extend(holders.conflicts(None, manifest).into_iter().chain(unknown_fields(manifest)));
        report.add_lints(lints, settings);
        bundle.check_webhook(&mut report, settings);
        let needs = linted.needs.map(|needs| (needs.since, manifest.name(), needs.feature));
        Ok::<_, Error>(((report, pair(Some(manifest))), needs))
    })?;
    let (mut results, needs): (Vec<_>, Vec<_>) = linted.into_iter().unzip();
    let newest = needs.into_iter().flatten().max();
    for (name, error) in &bundle.undecodable {
        let mut report = CrdReport::named(name);
        report.add_lints([of_error(Rule::CrdInvalid, error, "Correct the manifest at this line.")], settings);
        results.push((report, pair(None)));
    }
    if results.is_empty() {
        return Err(no_crds());
    }
    results.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    let mut review = Review::new(results, &[], &[bundle], settings);
    review.notes.retain(|note| !Manifest::is_about_unknown_field(note));
    if let Some((since, name, feature)) = newest.filter(|(since, ..)| *since <= kubernetes) {
        let cause = format!("these CRDs need Kubernetes {since} or newer, as {name} uses {feature}");
        review.notes.insert(0, Error::in_file("", cause));
    }
    Ok(review)
}

/// The API server refuses them only if the client asks it to, so they are no certain refusal.
fn unknown_fields(manifest: &Manifest) -> impl Iterator<Item = Lint> {
    let unknown = manifest.notes().iter().filter(|note| Manifest::is_about_unknown_field(note));
    unknown.map(|note| of_error(Rule::Unchecked, note, "Correct the field's name, or remove it."))
}

fn of_error(rule: Rule, error: &Error, mend: &str) -> Lint {
    let problem = Problem::at(&[], quote::text(&error.cause), mend);
    let line = SourceLine { file: error.file.clone(), line: error.line.unwrap_or(1), column: 1, text: String::new() };
    Lint { source: Some(line), ..Lint::new(rule, problem) }
}
