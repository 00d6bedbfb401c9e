// Checks the panes whenever they change, and shows the result.

import type { Position, Problem, Rule } from "../package/index.js";
import { button, element, fill, find, messageOf } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { type Lines, showFindings } from "./findings.js";
import { Pane } from "./pane.js";
import { call } from "./remote.js";
import { showBusy, showFailure, showLoading, showVerdict, showWaiting } from "./verdict.js";

const TYPING_PAUSE_MS = 200;

const panes = { old: new Pane("old", edited), new: new Pane("new", edited), objects: new Pane("objects", edited) };
const findings = find(HTMLElement, "#findings");
const intro = find(HTMLElement, "#intro");
const drawer = find(HTMLDetailsElement, "#drawer");
const picker = find(HTMLSelectElement, "#example");
const strict = find(HTMLInputElement, "#strict");

let rules: Rule[] | undefined;
let timer: ReturnType<typeof setTimeout> | undefined;
/** Counts changes to the inputs, so that a result for earlier ones is dropped. */
let revision = 0;
let running = false;

const lines: Lines = {
  mark(entry) {
    const toneOf = (at: Position) => (at.exact && entry ? entry.finding.level : "near");
    for (const side of ["old", "new"] as const) {
      const at = entry?.detail[side];
      panes[side].editor.mark(at ? { ...at, tone: toneOf(at) } : null);
    }
  },
  enter: (side) => panes[side].enter(),
};

function edited(): void {
  picker.value = "";
  remember();
  schedule(TYPING_PAUSE_MS);
}

function schedule(delay: number): void {
  revision += 1;
  showBusy();
  findings.inert = true;
  clearTimeout(timer);
  timer = setTimeout(run, delay);
}

async function run(): Promise<void> {
  if (running) return;
  running = true;
  const started = revision;
  const show = await evaluate().catch((error) => () => fail(messageOf(error)));
  running = false;
  if (started !== revision) return schedule(0);
  findings.inert = false;
  show();
}

/** Gives the function that shows the outcome. */
async function evaluate(): Promise<() => void> {
  const objects = panes.objects.isEmpty ? undefined : panes.objects.editor.text;
  const settings = { profile: strict.checked ? "strict" : "default" } as const;
  const known = (rules ??= await call("rules"));
  const outcome = await call("review", panes.old.editor.text, panes.new.editor.text, { objects, settings });
  return () => {
    if (showProblems("problems" in outcome ? outcome.problems : []) || "problems" in outcome) return;
    showVerdict(outcome);
    showFindings(findings, outcome, known, objects !== undefined, lines);
  };
}

/** Whether anything stands in the way of a verdict. An empty pane does, but is not an error. */
function showProblems(problems: Problem[]): boolean {
  const faulty = Object.entries(panes).flatMap(([input, pane]) => {
    const problem = pane.isEmpty ? undefined : problems.find((problem) => problem.input === input);
    pane.showProblem(problem);
    return problem || pane.fileError ? [pane] : [];
  });
  const empty = [panes.old, panes.new].filter((pane) => pane.isEmpty);
  const [first] = faulty;
  if (first) {
    fail(
      `There is a problem in ${namesOf(faulty)}.`,
      button("", "Show it", () => first.enter()),
    );
  } else if (empty.length > 0) {
    showWaiting(`Paste or drop ${namesOf(empty)}, or pick an example.`);
    fill(findings, intro);
  } else if (problems.length > 0) {
    fail(problems.map((problem) => problem.message).join(" "));
  }
  return faulty.length + empty.length + problems.length > 0;
}

function namesOf(some: Pane[]): string {
  return new Intl.ListFormat("en").format(some.map(({ title }) => `the ${title[0]?.toLowerCase()}${title.slice(1)}`));
}

function fail(detail: string, action?: HTMLElement): void {
  showFailure(detail, action);
  fill(findings);
}

function loadExample(id: string): void {
  const example = EXAMPLES.find((example) => example.id === id);
  picker.value = example?.id ?? "";
  for (const input of ["old", "new", "objects"] as const) panes[input].load(example?.[input] ?? "");
  drawer.open = example?.objects !== undefined;
  remember();
  schedule(0);
}

/** Only the example and the profile enter the address, never the panes' text. */
function remember(): void {
  const query = new URLSearchParams();
  if (picker.value) query.set("example", picker.value);
  if (strict.checked) query.set("profile", "strict");
  const address = new URL(location.href);
  address.search = query.toString();
  if (address.href !== location.href) history.replaceState(null, "", address);
}

function listExamples(): void {
  for (const { id, title, verdict, featured } of EXAMPLES) {
    find(HTMLElement, `optgroup[data-tone=${verdict}]`, picker).append(new Option(title, id));
    if (!featured) continue;
    const start = button("", title, () => {
      loadExample(id);
      picker.focus({ preventScroll: true });
    });
    start.dataset.tone = verdict;
    find(HTMLElement, "ul", intro).append(element("li", "", start));
  }
}

showLoading();
listExamples();
picker.addEventListener("change", () => loadExample(picker.value));
find(HTMLElement, "#profile").addEventListener("change", () => {
  remember();
  schedule(0);
});

const query = new URLSearchParams(location.search);
const wanted = query.get("example") ?? "";
if (wanted && !EXAMPLES.some(({ id }) => id === wanted)) {
  intro.prepend(element("p", "missing", `There is no example named “${wanted.slice(0, 64)}”.`));
}
if (query.get("profile") === "strict") strict.checked = true;
loadExample(wanted);
