//! Kubernetes' string formats.
