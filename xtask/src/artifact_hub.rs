//! artifacthub-pkg.yml, with the fields that `kwctl scaffold artifacthub` gives it.

use anyhow::Result;
use serde_json::json;

use crate::files::read;
use crate::metadata::Metadata;

pub const FILE: &str = "artifacthub-pkg.yml";

pub fn render(metadata: &Metadata, created_at: &str) -> Result<String> {
    let image = metadata.image()?;
    let install = format!(
        "Try it on an AdmissionReview:\n\n```console\nkwctl run -r review.json registry://{image}\n```\n\n\
         Install it with deploy/policy.yaml from the release, in which writes fail open and deletions fail closed:\n\n\
         ```console\nkubectl apply -f policy.yaml\n```\n"
    );
    let package = json!({
        "name": metadata.policy("title")?,
        "version": metadata.policy("version")?,
        "displayName": metadata.annotation("io.artifacthub.displayName")?,
        "createdAt": created_at,
        "description": metadata.policy("description")?,
        "license": metadata.policy("license")?,
        "keywords": metadata.annotation("io.artifacthub.keywords")?.split(',').map(str::trim).collect::<Vec<_>>(),
        "containersImages": [{"name": "policy", "image": image}],
        "provider": {"name": metadata.policy("title")?},
        "readme": metadata.policy("usage")?,
        "install": install,
        "annotations": {
            "kubewarden/mutation": metadata.mutating.to_string(),
            "kubewarden/resources": metadata.annotation("io.artifacthub.resources")?,
            "kubewarden/rules": serde_saphyr::to_string(&metadata.rules)?,
            "kubewarden/questions-ui": read("questions-ui.yml")?,
        },
    });
    Ok(format!(
        "# Written by `make generate`. Edit policy-metadata.yml instead.\n{}",
        serde_saphyr::to_string(&package)?
    ))
}
