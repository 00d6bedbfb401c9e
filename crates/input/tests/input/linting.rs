//! What `lint` and `check` say that the API server will do. e2e/src/mistakes asks a real one the same at scale.

use crd_guard_core::{Level, Rule, Settings};
use crd_guard_input::{Bundle, Review, Source, Stored, check, lint};

use crate::{WIDGET, bundle};

const SIZE: &str = "type: integer";
const LIST: &str = "type: array, items: {type: object, properties: {k: {type: string}}}";

/// The widget, with this schema for `.spec.size`.
fn sized(schema: &str) -> String {
    WIDGET.replace(SIZE, &format!("{{{schema}}}"))
}

fn with(before: &str, line: &str) -> String {
    assert!(WIDGET.contains(before));
    WIDGET.replacen(before, &format!("{line}\n{before}"), 1)
}

fn webhook(config: &str) -> String {
    let webhook = format!("{{conversionReviewVersions: [v1], clientConfig: {{{config}}}}}");
    with("  scope:", &format!("  conversion: {{strategy: Webhook, webhook: {webhook}}}"))
}

fn on(version: &str) -> Settings {
    Settings::from_json(&format!(r#"{{"kubeVersion": "{version}"}}"#)).unwrap()
}

/// Each finding as `LEVEL RULE LINE: MESSAGE`.
fn lines(review: &Review) -> Vec<String> {
    let of_crd = |crd: crd_guard_input::Reviewed| {
        let line = |finding: &crd_guard_core::Finding| {
            let (level, at) = (if finding.level == Level::Deny { "deny" } else { "warn" }, crd.place(finding));
            format!("{level} {} {}: {}", finding.rule, at.new.map_or(0, |new| new.location.line), finding.message())
        };
        Vec::from_iter(crd.report.findings.iter().map(line))
    };
    review.crds().flat_map(of_crd).collect()
}

fn linted_on(version: &str, text: &str) -> Vec<String> {
    let mut read = Bundle::for_lint();
    read.add(&Source::decode("in.yaml", text.as_bytes()).unwrap()).unwrap();
    lines(&lint(&read, &Bundle::default(), &on(version)).unwrap())
}

fn linted(text: &str) -> Vec<String> {
    linted_on("1.34", text)
}

fn checked_on(version: &str, old: &str, new: &str) -> Vec<String> {
    lines(&check(&bundle(old), &bundle(new), Stored::Unknown, &on(version)).unwrap())
}

fn checked(old: &str, new: &str) -> Vec<String> {
    checked_on("1.34", old, new)
}

#[track_caller]
fn assert_one(found: &[String], start: &str, part: &str) {
    assert!(matches!(found, [only] if only.starts_with(start) && only.contains(part)), "{start} {part}: {found:#?}");
}

const SILENT: [&str; 0] = [];

#[test]
fn each_mistake_in_a_schema_is_one_finding_with_its_path_and_cause() {
    let map_list = format!("{LIST}, x-kubernetes-list-type: map");
    for (schema, cause) in [
        ("minimum: 1", "the schema has no type"),
        ("type: int", "`int` is not a type"),
        ("$ref: '#/a'", "may not use `$ref`"),
        ("type: array", "has no `items`"),
        ("type: object, x-kubernetes-preserve-unknown-fields: false", "may only be true"),
        ("type: object, properties: {a: {type: string}}, additionalProperties: false", "beside `properties`"),
        ("type: object, x-kubernetes-embedded-resource: true", "has no fields"),
        ("type: string, oneOf: [{type: string}]", "`type` may not be used below"),
        ("type: string, pattern: '^(?!a)'", "does not compile"),
        ("type: string, pattern: '(a{100}){11}'", "does not compile"),
        ("type: string, enum: [a], default: b", r#"the default is "b", which breaks `enum: ["a"]`"#),
        ("type: string, format: k8s-short-name, default: A", "breaks `format: k8s-short-name`"),
        ("type: object, default: {a: 1}", "the default has `.a`, which would be pruned"),
        (
            "type: object, default: {}, required: [a], properties: {a: {type: string, default: b}}",
            "`.a` of the default",
        ),
        ("type: integer, default: 1, x-kubernetes-validations: [{rule: self > 1}]", "fails the rule `self > 1`"),
        (&format!("{LIST}, uniqueItems: true"), "`uniqueItems` may not be true"),
        (&format!("{LIST}, x-kubernetes-list-type: set"), "must be scalars or atomic"),
        (&map_list, "has no keys"),
        (&format!("{map_list}, x-kubernetes-list-map-keys: [k]"), "`k` is neither required nor defaulted"),
        (&format!("{map_list}, x-kubernetes-list-map-keys: [j]"), "`j` is not a property"),
    ] {
        assert_one(&linted(&sized(schema)), "deny crd-invalid 2", cause);
        assert!(linted(&sized(schema))[0].contains(": v1 .spec.size is refused by the API server: "));
    }
}

#[test]
fn what_only_looks_like_a_mistake_is_accepted() {
    for schema in [
        "x-kubernetes-preserve-unknown-fields: true",
        "x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]",
        "x-kubernetes-int-or-string: true, default: true",
        "type: object, properties: {a: {type: string}}, additionalProperties: true",
        "type: object, additionalProperties: {type: integer, default: wrong}",
        "type: object, oneOf: [{properties: {undeclared: {minimum: 1}}}]",
        "type: array, items: {type: string}, x-kubernetes-list-type: set, default: [a, a]",
        r"type: string, pattern: '[\w-.]\Q(\E{'",
        "type: integer, minimum: 2, maximum: 1",
        "type: integer, format: int32, default: 3000000000",
    ] {
        assert_eq!(linted(&sized(schema)), SILENT, "{schema}");
    }
}

#[test]
fn each_mistake_outside_the_schema_points_at_its_line() {
    let version = |line: &str| with("    served:", &format!("    {line}"));
    for (text, line, cause) in [
        (WIDGET.replace("widgets.example.com", "widget.example.com"), 4, "metadata.name is refused"),
        (WIDGET.replace("example.com", "example"), 6, "is not a domain"),
        (WIDGET.replace("example.com", "example.k8s.io"), 3, "`api-approved.kubernetes.io` is missing"),
        (WIDGET.replace("kind: Widget", "kind: My_Widget"), 7, "not a valid `kind`"),
        (WIDGET.replace("plural: widgets", "plural: widgets, shortNames: [w, W]"), 7, "spec.names.shortNames[1]"),
        (WIDGET.replace("Namespaced", "namespaced"), 8, "is not a scope"),
        (WIDGET.replace("name: v1", "name: V1"), 10, "not a valid version name"),
        (WIDGET.replace("storage: true", "storage: false"), 9, "exactly one version"),
        (WIDGET.replace("served: true", "served: 'yes'"), 11, "`served` needs true or false"),
        (WIDGET.replace("  scope: Namespaced\n", ""), 5, "has no `spec.scope`"),
        (with("  name: widgets", "  labels: {a: 1.0+b}"), 4, "not a valid label value"),
        (version("deprecationWarning: gone"), 11, "is not deprecated"),
        (version("additionalPrinterColumns: [{name: A, type: int, jsonPath: .spec.size}]"), 11, "no valid `type`"),
        (version("subresources: {scale: {specReplicasPath: .spec.size}}"), 11, "`statusReplicasPath` must start"),
        (version("selectableFields: [{jsonPath: .spec}]"), 11, "is not a string, an integer or a boolean"),
        (webhook("url: 'http://a.example.com'"), 8, "not a valid webhook URL"),
        (webhook("service: {name: a, namespace: b, path: /toV2}"), 8, "not a valid webhook path"),
    ] {
        assert_one(&linted(&text), &format!("deny crd-invalid {line}:"), cause);
    }
}

#[test]
fn a_misspelt_keyword_is_said_but_not_refused() {
    assert_one(&linted(&sized("type: string, maxlength: 3")), "warn unchecked 21", "unknown field `maxlength`");
}

#[test]
fn an_update_is_spared_what_the_old_crd_had() {
    let optional_key = format!("{LIST}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k]");
    for schema in [&optional_key, "type: object, default: {a: 1}"] {
        let (old, new) = (sized(schema), sized(&format!("{schema}, description: New.")));
        assert_eq!((checked(&old, &new).len(), linted(&new).len()), (0, 1), "{schema}");
    }
    let unapproved = WIDGET.replace("example.com", "example.k8s.io");
    assert_eq!(checked(&unapproved, &unapproved), SILENT);
    let bad_default = sized("type: string, enum: [a], default: b");
    assert_one(&checked(&bad_default, &bad_default), "deny crd-invalid", "enum");
}

#[test]
fn a_placeholder_may_not_replace_a_ca_bundle_from_1_31() {
    let [none, placeholder] =
        ["", ", caBundle: Cg=="].map(|more| webhook(&format!("url: 'https://a.example.com'{more}")));
    assert_one(&checked_on("1.31", &none, &placeholder), "deny crd-invalid 8", "holds no certificate");
    assert_eq!(checked_on("1.30", &none, &placeholder), SILENT);
    assert_eq!(checked_on("1.31", &placeholder, &placeholder), SILENT);
    assert_eq!(linted(&placeholder), SILENT);
}

#[test]
fn a_release_that_starts_to_need_a_newer_kubernetes_says_so_once() {
    let (old, new) =
        (sized("type: object"), sized("type: object, not: {additionalProperties: false, minProperties: 9}"));
    let raised = |old: &str, new: &str| {
        Vec::from_iter(checked(old, new).into_iter().filter(|line| line.contains("kubernetes-raised")))
    };
    assert_one(
        &raised(&old, &new),
        "warn kubernetes-raised 21",
        "needs Kubernetes 1.31; the old release could be installed on 1.29",
    );
    assert_one(&linted_on("1.30", &new), "deny crd-invalid", "`additionalProperties`");
    assert_eq!(raised(&new, &new.replace("minProperties: 9", "minProperties: 10")), SILENT);
    let gadget = new.replace("widget", "gadget").replace("Widget", "Gadget");
    assert_one(&raised(&old, &format!("{old}---\n{gadget}")), "warn kubernetes-raised", "1.31");
    assert_eq!(raised(&new, &format!("{new}---\n{gadget}")), SILENT);
}

#[test]
fn formats_are_compared_as_the_named_release_enforces_them() {
    for (declared, format, before, since) in [
        ("integer", "int32", "1.35", "1.36"),
        ("number", "float", "1.35", "1.36"),
        ("string", "k8s-short-name", "1.34", "1.35"),
    ] {
        let (old, new) = (sized(&format!("type: {declared}")), sized(&format!("type: {declared}, format: {format}")));
        assert_eq!(checked_on(before, &old, &new), SILENT);
        assert_one(&checked_on(since, &old, &new), "warn validation-tightened", format);
    }
    let bounded = "type: integer, minimum: 0, maximum: 9";
    assert_eq!(checked_on("1.36", &sized(bounded), &sized(&format!("{bounded}, format: int32"))), SILENT);
}

#[test]
fn an_object_is_frozen_where_the_named_release_does_not_ratchet() {
    let objects = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 9}}";
    let objects = crd_guard_input::ObjectSet::read("objects.yaml", objects.as_bytes()).unwrap();
    let (old, new) = (bundle(WIDGET), bundle(&sized("type: integer, maximum: 5")));
    let found = |version| lines(&check(&old, &new, Stored::Given(&objects), &on(version)).unwrap());
    assert_one(&found("1.29"), "deny validation-tightened", "maximum");
    assert_one(&found("1.30"), "warn validation-tightened", "maximum");
}

#[test]
fn a_name_conflict_is_blamed_on_the_crd_that_newly_claims_the_name() {
    let short = |text: &str, names: &str| text.replace("s}", &format!("s, shortNames: [{names}]}}"));
    let gadget = WIDGET.replace("widget", "gadget").replace("Widget", "Gadget");
    let both = |widget: &str, of_gadget: &str| format!("{}---\n{}", short(WIDGET, widget), short(&gadget, of_gadget));
    assert_one(
        &checked(&both("w", "g"), &both("w", "g, w")),
        "deny name-conflict 29",
        "`w` is also a name of `widgets.example.com`",
    );
    assert_one(&checked(&both("w", "g"), &both("w, gadget", "g")), "deny name-conflict 7", "`gadgets.example.com`");
    assert_eq!(checked(&both("w", "w"), &both("w", "w")), SILENT);
    assert_eq!(linted(&both("w", "w")).len(), 2);
    assert!(!checked(&both("w", "g"), &both("g", "w")).concat().contains("name-conflict"));
    assert_eq!(linted(&format!("{WIDGET}---\n{}", WIDGET.replace("example.com", "example.org"))), SILENT);
}

#[test]
fn a_dead_reference_is_reported_when_it_is_new() {
    let column = |path: &str| {
        with("    served:", &format!("    additionalPrinterColumns: [{{name: A, type: string, jsonPath: '{path}'}}]"))
    };
    assert_one(&checked(WIDGET, &column(".spec.sise")), "warn dead-reference 11", "`.spec.sise`");
    assert_eq!(checked(&column(".spec.sise"), &column(".spec.sise").replace("name: A", "name: B")), SILENT);
    for kept in [".spec.size", ".metadata.labels.a", ".spec.*", "..size"] {
        assert_eq!(linted(&column(kept)), SILENT, "{kept}");
    }
    let in_list =
        |field: &str| column(&format!(".spec.size[?(@.k==\"a.b\")].{field}")).replace(SIZE, &format!("{{{LIST}}}"));
    assert_eq!((linted(&in_list("k")).len(), linted(&in_list("j")).len()), (0, 1));
    assert_one(&linted(&sized("type: object, required: [a]")), "warn dead-reference 21", "requires `a`");
    assert_eq!(linted(&sized("type: object, required: [a], x-kubernetes-preserve-unknown-fields: true")), SILENT);
}

#[test]
fn a_crd_is_too_large_once_for_each_limit() {
    let of = |kib: usize| sized(&format!("type: integer, description: {}", "a".repeat(kib << 10)));
    assert_eq!(checked(WIDGET, &of(255)), SILENT);
    assert_one(&checked(WIDGET, &of(256)), "warn crd-too-large", "client-side apply");
    assert_eq!(checked(&of(256), &of(300)), SILENT);
    assert_one(&checked(&of(300), &of(1024)), "warn crd-too-large", "Kubewarden");
    assert_one(&checked(&of(1024), &of(1536)), "deny crd-too-large", "etcd");
}

#[test]
fn what_a_cluster_adds_does_not_count_towards_the_size() {
    let half = "a".repeat(128 << 10);
    let crd = sized(&format!("type: integer, description: {half}"));
    let in_metadata = |member: &str| linted(&crd.replacen("spec:", &format!("  {member}\nspec:"), 1));
    let annotated = |key: &str, text: &str| in_metadata(&format!("annotations: {{{key}: {text}}}"));
    assert_eq!(annotated("kubectl.kubernetes.io/last-applied-configuration", &half), SILENT);
    assert_eq!(in_metadata(&format!("managedFields: [{{manager: {half}}}]")), SILENT);
    assert_eq!(linted(&format!("{crd}status: {{conditions: [{{message: {half}}}]}}")), SILENT);
    assert_one(&annotated("status", &half), "warn crd-too-large", "client-side apply");
    // Go writes each of these as six bytes.
    assert_one(&annotated("a", &"<>&".repeat(8 << 10)), "warn crd-too-large", "client-side apply");
}

#[test]
fn objects_beside_a_crd_are_created_as_the_server_would() {
    let crd = with("    served:", "    subresources: {status: {}}").replace(SIZE, "{type: integer, maximum: 5}");
    let found = |version: &str, rest: &str| {
        linted(&format!("{crd}---\napiVersion: example.com/{version}\nkind: Widget\n{rest}\n"))
    };
    assert_eq!(found("v1", "metadata: {generateName: a-}\nspec: {size: null}"), SILENT);
    assert_one(
        &found("v1", "metadata: {name: a}\nspec:\n  size: 9"),
        "deny objects-invalid 28",
        "is 9, which breaks `maximum: 5`",
    );
    assert_one(
        &found("v1", "metadata: {name: a}\nspec:\n  sise: 1"),
        "warn field-pruned 28",
        "Widget `a` sets `.spec.sise`",
    );
    assert_one(&found("v2", "metadata: {name: a}"), "deny objects-invalid 24", "does not serve");
    assert_one(&found("v1", "metadata: {name: A_b}"), "deny objects-invalid 26", "no valid name");
    assert_one(&found("v1", "metadata: {name: a, labels: {b: 1}}"), "deny objects-invalid 26", "metadata.labels");
}

#[test]
fn a_refusal_cannot_be_waived() {
    let waiver = format!(r#"{{"waivers": [{{"crd": "*", "rule": "{}", "reason": "why not"}}]}}"#, Rule::CrdInvalid);
    assert!(Settings::from_json(&waiver).unwrap_err().reason.contains("cannot be waived"));
}
