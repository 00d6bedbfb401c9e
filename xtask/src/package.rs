//! The annotated module and its OCI artifact, as `kwctl annotate` and `kwctl push` make them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::files::{read, write};
use crate::metadata::{self, Metadata};

const SECTION: &str = "io.kubewarden.metadata";

pub fn run(module: &Path, dist: &Path) -> Result<()> {
    let metadata = Metadata::parse(&read(metadata::FILE)?)?;
    let bare = fs::read(module).with_context(|| format!("cannot read {}", module.display()))?;
    ensure!(bare.starts_with(b"\0asm"), "{} is not a WebAssembly module", module.display());
    // Readers take the first section of that name, so a second one would be ignored.
    let name = sized(SECTION.as_bytes());
    ensure!(!bare.windows(name.len()).any(|window| window == name), "{} is already annotated", module.display());

    let custom_section_id = vec![0];
    let section = sized(&[name, serde_json::to_vec(&metadata)?].concat());
    let annotated = [bare, custom_section_id, section].concat();
    write(&dist.join("policy.wasm"), &annotated)?;
    write_layout(&dist.join("oci"), &annotated, &metadata)
}

/// `bytes` after their length in LEB128.
fn sized(bytes: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    let mut length = bytes.len();
    while length >= 0x80 {
        encoded.push(length as u8 | 0x80);
        length >>= 7;
    }
    encoded.push(length as u8);
    encoded.extend(bytes);
    encoded
}

/// An OCI image layout with one manifest, tagged `policy`. It holds no time, so equal modules get equal digests.
fn write_layout(layout: &Path, module: &[u8], metadata: &Metadata) -> Result<()> {
    if layout.exists() {
        fs::remove_dir_all(layout).with_context(|| format!("cannot replace {}", layout.display()))?;
    }
    let blob = |media_type: &str, content: &[u8]| -> Result<BTreeMap<&str, Value>> {
        let digest = format!("{:x}", Sha256::digest(content));
        write(&layout.join("blobs/sha256").join(&digest), content)?;
        let digest = format!("sha256:{digest}");
        Ok([("mediaType", json!(media_type)), ("digest", json!(digest)), ("size", json!(content.len()))].into())
    };
    let single_lines = metadata.annotations.iter().filter(|(_, value)| value.lines().count() <= 1);
    let manifest = json!({
        "schemaVersion": 2,
        "config": blob("application/vnd.wasm.config.v1+json", b"{}")?,
        "layers": [blob("application/vnd.wasm.content.layer.v1+wasm", module)?],
        "annotations": single_lines.map(|(key, value)| (key, value.trim())).collect::<BTreeMap<_, _>>(),
    });
    let mut entry = blob("application/vnd.oci.image.manifest.v1+json", &serde_json::to_vec(&manifest)?)?;
    entry.insert("annotations", json!({"org.opencontainers.image.ref.name": "policy"}));
    write(&layout.join("index.json"), &serde_json::to_vec(&json!({"schemaVersion": 2, "manifests": [entry]}))?)?;
    write(&layout.join("oci-layout"), br#"{"imageLayoutVersion":"1.0.0"}"#)
}
