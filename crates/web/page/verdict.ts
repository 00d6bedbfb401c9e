// The bar that gives the result in one line.

import type { CrdDetail, Review, Verdict } from "../package/index.js";
import { button, fill, find, plural } from "./dom.js";

const bar = find(HTMLElement, "#result");

const HEADLINES: Record<Verdict, string> = { deny: "Denied", warn: "Allowed with warnings", allow: "Allowed" };
const ACTIONS: CrdDetail["action"][] = ["changed", "added", "removed", "unchanged", "excluded"];

/** The last result stays in view, dimmed, but is no longer claimed. */
export function showBusy(): void {
  bar.ariaBusy = "true";
  delete bar.dataset.verdict;
}

export function showLoading(): void {
  show(null, "Loading", "");
}

export function showWaiting(detail: string): void {
  show(null, "Nothing to compare yet", detail);
}

export function showFailure(detail: string, action?: HTMLElement): void {
  show("error", "Could not check", detail, action);
}

export function showVerdict({ report, crds, json }: Review): void {
  const levels = report.crds.flatMap((crd) => crd.findings.map((finding) => finding.level));
  const denials = levels.filter((level) => level === "deny").length;
  const warnings = levels.length - denials;
  const counts = [denials && plural(denials, "denial"), warnings && plural(warnings, "warning")].filter(Boolean);
  const actions = ACTIONS.flatMap((action) => {
    const count = crds.filter((crd) => crd.action === action).length;
    return count > 0 ? [`${count} ${action}`] : [];
  });
  const detail = `${counts.join(" and ") || "No findings"} in ${plural(crds.length, "CRD")} (${actions.join(", ")}).`;
  show(
    report.verdict,
    HEADLINES[report.verdict],
    detail,
    button("", "Save report", () => save(json)),
  );
}

function show(verdict: Verdict | "error" | null, headline: string, detail: string, action?: HTMLElement): void {
  bar.ariaBusy = "false";
  bar.dataset.tone = verdict ?? "idle";
  if (verdict) bar.dataset.verdict = verdict;
  else delete bar.dataset.verdict;
  find(HTMLElement, ".headline", bar).textContent = headline;
  find(HTMLElement, ".detail", bar).textContent = detail;
  fill(find(HTMLElement, ".action", bar), action);
}

function save(json: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  link.download = "crd-guard-report.json";
  link.click();
  URL.revokeObjectURL(link.href);
}
