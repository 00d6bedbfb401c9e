//! docs/rules.md, from the core's rule table.

use crd_guard_core::{Level, ObjectEffect, Rule, RuleInfo};

const INTRODUCTION: &str = "\
<!-- Written by `make generate` from the rule table in crates/core. -->
# Rules

A change is judged by what it newly causes. Each finding carries its rule as `[rule-id]`, and `crd-guard explain RULE`
prints that rule's section of this page.

The table gives the level in each [profile](settings.md), and what a finding becomes when the stored objects are known.
Only a complete list can turn a denial into a warning, and never under `strict`. A level set in `rules` is final.

Known objects are also put through the old and the new CRD themselves: a read through every served version, a write that only
changes a label or a finalizer, a status update and a server-side apply. If one would newly lose data, or newly fail one of these,
the change is denied and the object is named. The finding that explains it becomes the denial. If none does, it is reported as
`field-pruned`, `objects-frozen` or `apply-broken`. Losing part of `.status`, or a value that equals its old default, does not
count.

| Rule | Harm | `default` | `strict` | With stored objects |
| --- | --- | --- | --- | --- |
";

const SILENT: &str = "
A path reads `.spec.ports[*].name`, and a map's values are `.spec.labels.*`. When the storage version changes without a
conversion webhook, stored objects are handled by the new version's schema as they are, so the schema rules compare those two.

## Never reported

- Descriptions, titles, examples, messages and ordering.
- A new optional field, a required child of a new optional parent, or a new required field with a default.
- Anything loosened, such as a wider pattern or a removed CEL rule. `strict` does mention a wider enum, and a field that is
  no longer required.
- An explicit form of what was implied.
- A schema change in a version that is neither served nor stored. A manifest without `status.storedVersions` does not show
  that, so there a lost field is a warning.
- A removed field whose parent preserves unknown fields.
- Printer columns, and a version's `deprecated` mark.
- A rotated CA bundle, and the API server's own status writes.
";

pub fn render() -> String {
    let rules = || Rule::ALL.iter().map(|rule| rule.info());
    let (rows, sections): (String, String) = (rules().map(row).collect(), rules().map(section).collect());
    format!("{INTRODUCTION}{rows}{SILENT}{sections}")
}

fn row(rule: &RuleInfo) -> String {
    let RuleInfo { id, harm, .. } = rule;
    let word = |denies| if denies { "deny" } else { "warn" };
    let denies = rule.level == Level::Deny;
    let objects = if rule.objects == ObjectEffect::None { String::new() } else { rule.objects.to_string() };
    let by_default = if rule.only_in_strict { "ignore" } else { word(denies) };
    format!("| [`{id}`](#{id}) | {harm} | {by_default} | {} | {objects} |\n", word(denies || rule.strict_denies))
}

fn section(RuleInfo { id, summary, why, fix, waivable, .. }: &RuleInfo) -> String {
    let waiver = if *waivable { "" } else { " It cannot be waived." };
    format!("\n## {id}\n\n{summary}{waiver}\n\n**Why.** {why}\n\n**Fix.** {fix}\n")
}
