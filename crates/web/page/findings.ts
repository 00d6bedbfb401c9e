// The list of findings. One is open at a time, and the panes show its lines.

import type { Finding, FindingDetail, Problem, Review, Rule } from "../package/index.js";
import { type Child, button, element, fill, plural } from "./dom.js";

/** A bundle can have thousands of findings, and drawing them at once would stall the page. */
const BATCH = 50;

export type Side = "old" | "new";

export interface Entry {
  crd: string;
  finding: Finding;
  detail: FindingDetail;
  rule: Rule | undefined;
}

export interface Lines {
  mark(entry: Entry | null): void;
  enter(side: Side): void;
}

export function showFindings(
  root: HTMLElement,
  review: Review,
  rules: Rule[],
  hasObjects: boolean,
  lines: Lines,
): void {
  const entries = entriesOf(review, rules);
  const needsObjects = !hasObjects && entries.some((entry) => entry.rule?.usesObjects);
  const list = element("div", "list");
  const more = button("more", "", () => extend()[0]?.querySelector("summary")?.focus());
  let shown = 0;

  function extend(): HTMLDetailsElement[] {
    const cards = entries.slice(shown, shown + BATCH).map((entry) => {
      if (entry.crd !== entries[shown - 1]?.crd) list.append(element("h2", "crd", entry.crd));
      shown += 1;
      return list.appendChild(card(entry, lines, shown === 1));
    });
    more.hidden = shown === entries.length;
    more.textContent = `Show more (${plural(entries.length - shown, "finding")} left)`;
    return cards;
  }

  extend();
  fill(
    root,
    entries.length > 0 ? list : allClear(),
    more,
    needsObjects && element("p", "hint", "Stored objects were not checked. Add them to see whether any is affected."),
    review.notes.length > 0 && notes(review.notes),
  );
}

function entriesOf({ report, crds }: Review, rules: Rule[]): Entry[] {
  const ofCrds = report.crds.map(({ name, findings }, crdIndex) =>
    findings.flatMap((finding, index) => {
      const detail = crds[crdIndex]?.findings[index];
      const rule = rules.find(({ id }) => id === finding.rule);
      return detail ? [{ crd: name, finding, detail, rule }] : [];
    }),
  );
  const isDenied = ([first]: Entry[]) => Number(first?.finding.level === "deny");
  return ofCrds.sort((one, other) => isDenied(other) - isDenied(one)).flat();
}

function card(entry: Entry, lines: Lines, open: boolean): HTMLDetailsElement {
  const { finding, rule } = entry;
  const tags = element(
    "span",
    "tags",
    element("span", "level", finding.level),
    " ",
    element("code", "rule", finding.rule),
    " ",
    element("span", "harm", rule?.harm),
  );
  const summary = element("summary", "", tags, " ", element("span", "message", ...breakable(finding.message)));
  const made = element("details", "finding", summary);
  made.name = "finding";
  made.dataset.tone = finding.level;
  made.dataset.rule = finding.rule;

  const choose = () => {
    if (made.childElementCount === 1) made.append(body(entry, lines));
    lines.mark(entry);
  };
  // Before the default action opens it. The `toggle` event would come a frame late.
  summary.addEventListener("click", () => (made.open ? lines.mark(null) : choose()));
  made.open = open;
  if (open) choose();
  return made;
}

function body({ crd, finding, detail, rule }: Entry, lines: Lines): HTMLElement {
  const jumps = (["old", "new"] as const).map((side) => {
    const at = detail[side];
    const label = at && `${side === "old" ? "Old" : "New"}, ${at.exact ? "line" : "under line"} ${at.line}`;
    return label && button(`jump ${side}`, label, () => lines.enter(side));
  });
  // A remedy names the CRD and the version, whose own backticks must not pass for markup.
  const isPlain = `${crd}${finding.version}`.includes("`");
  const isWaivable = finding.level === "deny" && rule?.waivable;
  return element(
    "div",
    "body",
    jumps.some(Boolean) && element("p", "jumps", ...jumps),
    detail.witnessBefore && part("Stored object", snippet(detail.witnessBefore, "the stored object")),
    detail.witness &&
      part(
        "Witness",
        element(
          "p",
          "",
          `Only the old CRD ${detail.witnessBefore ? "allows this update" : "keeps this object intact"}.`,
        ),
        snippet(detail.witness, "the witness"),
      ),
    part("What to do", ...finding.remedy.split("\n").map((line) => (isPlain ? element("p", "", line) : prose(line)))),
    rule && part("Why it matters", prose(rule.why)),
    isWaivable && part("To accept it: a waiver for the settings", snippet(waiver(crd, finding), "the waiver")),
  );
}

/** A JSON string is also a YAML string. */
function waiver(crd: string, { rule, version, path }: Finding): string {
  const keys = Object.entries({ crd, rule, version, path, reason: "WHY" }).filter(([, value]) => value !== null);
  return `waivers:\n- ${keys.map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join("\n  ")}`;
}

/** Lets a long path wrap between its fields. */
function breakable(text: string): Child[] {
  return text.split(/(?<=\S)(?=\.\S)/).flatMap((piece, index) => [index > 0 && element("wbr", ""), piece]);
}

function part(title: string, ...children: Child[]): HTMLElement {
  return element("div", "part", element("h3", "", title), ...children);
}

/** The project's own sentences put code in backticks. */
function prose(text: string): HTMLElement {
  const pieces = text.split(/`([^`]+)`/).map((piece, index) => (index % 2 === 1 ? element("code", "", piece) : piece));
  return element("p", /^\d+\. /.test(text) ? "step" : "", ...pieces);
}

function snippet(text: string, what: string): HTMLElement {
  const code = element("pre", "", text);
  const copy = button("copy", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // Plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
      copy.textContent = "Selected";
    }
  });
  copy.title = `Copy ${what}`;
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return element("div", "snippet", copy, code);
}

function allClear(): HTMLElement {
  const text = "No rule found anything that loses stored data, rejects a valid object or breaks a client.";
  return element("div", "panel", element("h2", "", "Nothing to report"), element("p", "", text));
}

function notes(all: Problem[]): HTMLElement {
  const items = all.slice(0, BATCH).map((note) => element("li", "", note.message));
  const rest = all.length > BATCH && element("li", "", `and ${all.length - BATCH} more`);
  return element("div", "panel notes", element("h2", "", "Notes"), element("ul", "", ...items, rest));
}
