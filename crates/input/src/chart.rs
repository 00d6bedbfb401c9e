//! The output of `helm template`, whose `# Source:` comments tell where in the chart each manifest stands.

use crate::document::Document;

pub(crate) const SOURCE: &str = "# Source: ";

/// Where a chart has a CRD, which decides what Helm does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChartPart {
    Templates,
    CrdsFolder,
    Hook { on_install: bool, on_upgrade: bool },
}

impl ChartPart {
    /// For a document that a template gave.
    pub fn of_template(document: &Document) -> Self {
        let Some(events) = document.root.text_at(&["metadata", "annotations", "helm.sh/hook"]) else {
            return Self::Templates;
        };
        let runs_on = |command| events.split(',').any(|event| event.trim().to_lowercase().ends_with(command));
        Self::Hook { on_install: runs_on("-install"), on_upgrade: runs_on("-upgrade") }
    }
}

/// The output for one file of a chart, or for one manifest of a template.
pub(crate) struct Section<'a> {
    /// Inside the chart, as in `charts/sub/crds/widgets.yaml`.
    pub path: &'a str,
    pub offset: usize,
    pub text: &'a str,
}

impl Section<'_> {
    pub fn is_in_crds_folder(&self) -> bool {
        // A subchart adds two segments, `charts/NAME`.
        self.path.split('/').step_by(2).find(|segment| *segment != "charts") == Some("crds")
    }
}

pub(crate) struct Rendered<'a> {
    pub chart: &'a str,
    pub sections: Vec<Section<'a>>,
}

impl<'a> Rendered<'a> {
    /// None unless the text starts as Helm's output does. A published manifest that was once made from a chart has
    /// such comments further down, and is applied by kubectl.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (mut chart, mut starts) = (None, Vec::new());
        let (mut offset, mut separator) = (0, None);
        for whole in text.split_inclusive(['\n', '\r']) {
            let line = whole.trim_end();
            match separator.zip(line.strip_prefix(SOURCE).and_then(|path| path.split_once('/'))) {
                Some((separator, (name, path))) if *chart.get_or_insert(name) == name => {
                    starts.push((separator, path, offset + whole.len()));
                }
                _ if chart.is_none() && !is_preamble(line) => return None,
                _ => {}
            }
            separator = if line.is_empty() { separator } else { (line == "---").then_some(offset) };
            offset += whole.len();
        }
        let ends = starts.iter().skip(1).map(|(separator, ..)| *separator).chain([text.len()]);
        let section = |(&(_, path, offset), end)| Some(Section { path, offset, text: text.get(offset..end)? });
        Some(Self { chart: chart?, sections: starts.iter().zip(ends).filter_map(section).collect() })
    }

    pub fn part_of(&self, document: &Document) -> ChartPart {
        let after = self.sections.partition_point(|section| section.offset <= document.root.offset);
        match self.sections.get(after.saturating_sub(1)) {
            Some(section) if section.is_in_crds_folder() => ChartPart::CrdsFolder,
            _ => ChartPart::of_template(document),
        }
    }
}

/// Helm reports the pull of a chart from a registry on standard output.
fn is_preamble(line: &str) -> bool {
    line.is_empty() || line == "---" || line.starts_with("Pulled: ") || line.starts_with("Digest: ")
}
