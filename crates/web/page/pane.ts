// One input: its editor, its files and its error.

import type { Problem } from "../package/index.js";
import { button, element, fill, find, messageOf, plural } from "./dom.js";
import { Editor } from "./editor.js";
import { call } from "./remote.js";

export class Pane {
  readonly editor: Editor;
  readonly title: string;
  /** Why the last files could not be read. It stands until the pane gets other content. */
  fileError: string | null = null;
  readonly #root: HTMLElement;
  readonly #box: HTMLTextAreaElement;
  readonly #error: HTMLElement;
  readonly #onChange: () => void;

  constructor(id: string, onChange: () => void) {
    const root = find(HTMLElement, `#${id}`);
    root.append(find(HTMLTemplateElement, "#pane").content.cloneNode(true));
    this.#root = root;
    this.#onChange = onChange;
    this.title = root.ariaLabel ?? id;
    this.editor = new Editor(find(HTMLElement, ".editor", root), () => {
      this.#describe("");
      onChange();
    });

    this.#error = find(HTMLElement, ".error", root);
    this.#error.id = `${id}-error`;
    this.#box = find(HTMLTextAreaElement, "textarea", root);
    this.#box.placeholder = root.dataset.placeholder ?? "";
    this.#box.ariaLabel = this.title;
    this.#box.setAttribute("aria-describedby", this.#error.id);
    find(HTMLElement, ".viewer", root).ariaLabel = `${this.title}, read-only`;
    find(HTMLElement, "h2", root).textContent = this.title;

    const picker = find(HTMLInputElement, "input", root);
    picker.addEventListener("change", () => {
      void this.#read([...(picker.files ?? [])]);
      picker.value = "";
    });
    find(HTMLElement, ".open", root).addEventListener("click", () => picker.click());
    find(HTMLElement, ".clear", root).addEventListener("click", () => {
      this.load("");
      this.editor.focus();
      onChange();
    });
    this.#acceptDrops();
  }

  get isEmpty(): boolean {
    return !/\S/.test(this.editor.text);
  }

  load(text: string, origin = ""): void {
    this.editor.text = text;
    this.#describe(origin);
  }

  showProblem(problem: Problem | undefined): void {
    const cause = this.fileError ?? problem?.cause;
    const line = problem?.line;
    this.#error.hidden = cause === undefined;
    this.#box.ariaInvalid = String(cause !== undefined);
    const jump = line ? button("link", `Line ${line}`, () => this.enter()) : null;
    fill(this.#error, jump, cause && element("span", "", cause));
    if (cause !== undefined) this.#root.closest("details")?.setAttribute("open", "");
    this.editor.mark(line ? { line, column: 1, tone: "deny" } : null);
  }

  /** Brings the pane into view, with the caret at its marked line. */
  enter(): void {
    this.editor.enter();
    this.#root.scrollIntoView({ block: "nearest" });
  }

  #describe(origin: string): void {
    this.fileError = null;
    const { lineCount, readOnly } = this.editor;
    const facts = [readOnly && "read-only", origin, lineCount > 0 && plural(lineCount, "line")];
    const about = find(HTMLElement, ".about", this.#root);
    about.textContent = facts.filter(Boolean).join(" · ");
    about.title = readOnly ? "Too long to edit here. Paste or drop to replace it." : "";
  }

  async #read(files: File[]): Promise<void> {
    const [first] = files;
    if (!first) return;
    try {
      this.load(await call("read", files), files.length > 1 ? plural(files.length, "file") : first.name);
      if (this.isEmpty) this.fileError = `${first.name}: the file is empty`;
    } catch (error) {
      this.load("");
      this.fileError = messageOf(error);
    }
    this.#onChange();
  }

  #acceptDrops(): void {
    const root = this.#root;
    const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files") ?? false;
    root.addEventListener("dragover", (event) => root.classList.toggle("dropping", hasFiles(event)));
    root.addEventListener("dragleave", () => root.classList.remove("dropping"));
    root.addEventListener("drop", (event) => {
      root.classList.remove("dropping");
      void this.#read([...(event.dataTransfer?.files ?? [])]);
    });
    // On the whole page: a file dropped beside a pane would replace the page, and lose what was pasted.
    for (const type of ["dragover", "drop"] as const) {
      addEventListener(type, (event) => hasFiles(event) && event.preventDefault());
    }
  }
}
