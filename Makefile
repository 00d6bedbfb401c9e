TARGET := $(or $(CARGO_TARGET_DIR),target)
MODULE := $(TARGET)/wasm32-unknown-unknown/wasm/crd_guard_policy.wasm

# Debug builds select the whole workspace and a test or example target. Cargo then resolves the same features every
# time, and compiles each dependency once.
ALL := --locked --workspace

.PHONY: demo module test e2e lint

demo: module
	cargo build $(ALL) --example demo
	@$(TARGET)/debug/examples/demo

# By package, so that no other crate's features reach the module.
module:
	scripts/cargo-wasm build --locked -p crd-guard-policy --target wasm32-unknown-unknown --profile wasm

test: module
	cargo test $(ALL) --no-fail-fast

# CLI=PATH measures a binary that is already built.
.PHONY: bench bench-migrate
bench: bench-migrate
bench-migrate:
	$(if $(CLI),,cargo build --locked --release -p crd-guard)
	cargo build $(ALL) --example bench_migrate
	$(TARGET)/debug/examples/bench_migrate $(or $(CLI),$(TARGET)/release/crd-guard)

# ONLY=name runs the tests whose names contain it.
e2e: module
	cargo build $(ALL) --bin crd-guard --test e2e
	cargo test $(ALL) --test e2e -- $(ONLY)

lint:
	cargo fmt --all --check
	$(if $(wildcard fuzz/Cargo.toml),cargo fmt --manifest-path fuzz/Cargo.toml --check)
	cargo clippy $(ALL) --all-targets -- -D warnings
	cargo clippy $(ALL) --test e2e -- -D warnings
