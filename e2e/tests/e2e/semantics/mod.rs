//! The core's copy of the API server's behaviour, checked against the original.

mod cel;
mod formats;
mod patterns;
mod released_rules;
mod stored_objects;

use crd_guard_e2e::Response;
use serde_json::{Value, json};

use crate::widgets::Widgets;

/// One reason for a 422.
struct Cause {
    field: String,
    message: String,
}

/// Empty if the request succeeded.
#[track_caller]
fn causes(response: &Response) -> Vec<Cause> {
    assert!(response.success() || response.status == 422, "{}", response.message());
    let text = |cause: &Value, key| cause[key].as_str().unwrap_or_default().to_owned();
    let causes = response.body["details"]["causes"].as_array().into_iter().flatten();
    causes.map(|cause| Cause { field: text(cause, "field"), message: text(cause, "message") }).collect()
}

impl Widgets<'_> {
    /// Which of the texts the server accepts in the list of strings at `field`.
    fn accepted(&self, field: &str, texts: &[String]) -> anyhow::Result<Vec<bool>> {
        let mut accepted = Vec::new();
        // The server takes quadratic time over many errors.
        for chunk in texts.chunks(100) {
            let object = json!({"apiVersion": format!("{}/v1", self.group), "kind": "Widget", "metadata": {"name": "probe"}, field: chunk});
            let path = format!("{}?dryRun=All", self.path("v1", "probe")?);
            // Server-side apply reads YAML, which takes no raw control characters.
            let escape = |c: char| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
            let body: String = object.to_string().chars().map(escape).collect();
            let path = format!("{path}&fieldManager=e2e");
            let causes = causes(&self.cluster.api.send("PATCH", &path, "application/apply-patch+yaml", &body)?);
            accepted
                .extend((0..chunk.len()).map(|n| causes.iter().all(|cause| cause.field != format!("{field}[{n}]"))));
        }
        Ok(accepted)
    }
}

/// A seeded source of choices (xorshift), so that every run asks the same questions.
struct Dice(u64);

impl Dice {
    fn new() -> Self {
        Self(0x9e37_79b9_7f4a_7c15)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 16) as usize % limit
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}
