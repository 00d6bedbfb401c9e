/** Manifests: YAML or JSON text, the bytes of such a file, one parsed manifest, or an array of parsed manifests. */
export type Input = string | Uint8Array | ArrayBuffer | object;

export type Verdict = "allow" | "warn" | "deny";
export type Level = "warn" | "deny";
export type Profile = "default" | "strict";
export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

export interface Options {
  /** Every stored object. The list is taken as complete, so a missing object can lift a denial. */
  objects?: Input | undefined;
  settings?: Settings | undefined;
}

/** The policy's settings. Those about a cluster are accepted, and have no effect here. */
export interface Settings {
  profile?: Profile;
  rules?: Record<string, Level | "ignore">;
  exclude?: { crds?: string[]; users?: string[]; groups?: string[] };
  waivers?: { crd: string; rule: string; version?: string; path?: string; reason: string }[];
  annotationWaivers?: boolean;
  storedObjects?: { crds?: string[]; serviceAccount?: string };
  /** Such as `1h`. It has no effect here, as a rollback can only be told on a cluster. */
  rollbackWindow?: string;
}

/** What `crd-guard check --output json` prints. */
export interface Report {
  verdict: Verdict;
  /** In order of name. */
  crds: CrdReport[];
}

export interface CrdReport {
  name: string;
  verdict: Verdict;
  /** Denials first. */
  findings: Finding[];
  /** The value of the `crd-guard/waive` annotation that accepts the denials which can be waived. */
  waiverToken?: string;
}

export interface Finding {
  rule: string;
  level: Level;
  version: string | null;
  /** Such as `.spec.ports[*].name`. */
  path: string | null;
  message: string;
  remedy: string;
  /** An object that the old CRD keeps and the new one rejects or prunes. */
  witness: Json;
  /** For a transition rule, the stored object that `witness` updates. */
  witnessBefore?: Json;
  /** Null if the stored objects are unknown. */
  affected: { count: number; total: number; names: string[] } | null;
  waived?: { by: "settings"; reason: string } | { by: "annotation"; token: string } | { by: "rollback" };
}

/** A report, and what is needed to show it beside its inputs. */
export interface Review {
  report: Report;
  /** The report as text. Unlike `report`, it keeps integers above 2^53 exact. */
  json: string;
  /** In the order of `report.crds`. */
  crds: CrdDetail[];
  /** What was written to no effect, such as a misspelt keyword. */
  notes: Problem[];
}

export interface CrdDetail {
  action: "added" | "changed" | "unchanged" | "removed" | "excluded";
  /** In the order of the report's findings. */
  findings: FindingDetail[];
}

export interface FindingDetail {
  old: Position | null;
  new: Position | null;
  /** As indented JSON. */
  witness: string | null;
  witnessBefore: string | null;
}

/** Lines and columns count from 1. */
export interface Position {
  line: number;
  column: number;
  /** False if this line only stands in for one that is gone. */
  exact: boolean;
}

export interface Problem {
  /** Null if no one input is at fault. */
  input: "old" | "new" | "objects" | "settings" | null;
  line: number | null;
  cause: string;
  /** The three above, on one line. */
  message: string;
}

export interface Rule {
  id: string;
  /** In the default profile. */
  level: Level;
  harm: string;
  /** The API server's own refusals cannot be waived. */
  waivable: boolean;
  /** Whether the stored objects can change its level. */
  usesObjects: boolean;
  summary: string;
  why: string;
  fix: string;
}
