//! The limits on a CRD's size.

use crd_guard_model::crd::Crd;

use super::problem::Problem;
use crate::object::embedded::ALL_ANNOTATIONS;

/// etcd's default `--max-request-bytes`.
const ETCD: usize = 1536 << 10;
/// The API server's limit for a request.
const REQUEST: usize = 3 << 20;
/// The largest review that policy-server reads. That of an update holds the CRD twice.
const REVIEW: usize = 2 << 20;

const HOW: &str = "Descriptions take most of the room, and controller-gen drops them with `crd:maxDescLen=0`.";

/// The limits, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oversize {
    ClientSideApply,
    Review,
    Storage,
}

/// The highest limit that `crd`, whose compact JSON is `json`, is past.
pub fn oversize(crd: &Crd, json: &str) -> Option<(Oversize, Problem)> {
    let sent = encoded_size(json);
    // Storage has the form of v1beta1, which holds a schema only once if every version has it.
    let shared = match crd.spec.versions.split_first() {
        Some((first, others)) if others.iter().all(|other| other.has_same_schema_text(first)) => {
            others.len() * first.schema_text().map_or(0, encoded_size)
        }
        _ => 0,
    };
    let stored = sent.saturating_sub(shared);
    let shrink = format!("Make it smaller. {HOW}");
    let (limit, size, most, effect, mend) = if stored > ETCD {
        (Oversize::Storage, stored, ETCD, "etcd stores by default", shrink)
    } else if sent > REQUEST {
        (Oversize::Storage, sent, REQUEST, "the API server reads", shrink)
    } else if sent > REVIEW / 2 {
        let mend =
            format!("{shrink} Until then, Kubewarden cannot judge its updates, and `failurePolicy` decides them.");
        (Oversize::Review, sent, REVIEW / 2, "fit twice into the review that Kubewarden accepts", mend)
    } else if sent > ALL_ANNOTATIONS {
        let mend = format!(
            "Install it by `kubectl apply --server-side`, or Argo CD's `ServerSideApply=true`. Otherwise, make it smaller. {HOW}"
        );
        (Oversize::ClientSideApply, sent, ALL_ANNOTATIONS, "client-side apply can keep in its annotation", mend)
    } else {
        return None;
    };
    let cause = format!("the CRD takes {size} bytes as JSON, more than the {most} that {effect}");
    Some((limit, Problem::at(&["metadata", "name"], cause, mend)))
}

/// Go writes `<`, `>` and `&` as escapes of six bytes.
fn encoded_size(json: &str) -> usize {
    json.len() + 5 * memchr::memchr3_iter(b'<', b'>', b'&', json.as_bytes()).count()
}
