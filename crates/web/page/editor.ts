// A text box with line numbers and one marked line. A browser takes seconds to lay out a very long textarea, so long
// text is shown read-only, and only the lines in view are drawn.

import { find } from "./dom.js";

const LONGEST_EDITABLE = 120_000;
/** Minified JSON is one line, so lines are clipped too. */
const LONGEST_LINE = 400;
const LINE_HEIGHT = 20;
/** The width of a letter in most monospaced fonts. */
const LETTER_EMS = 0.6;

export interface Mark {
  line: number;
  column: number;
  tone: "deny" | "warn" | "near";
}

export class Editor {
  readonly #root: HTMLElement;
  readonly #box: HTMLTextAreaElement;
  readonly #viewer: HTMLElement;
  readonly #spacer: HTMLElement;
  readonly #visible: HTMLElement;
  readonly #gutter: HTMLElement;
  readonly #bar: HTMLElement;
  #text = "";
  #lines = [""];
  #mark: Mark | null = null;
  #typing = false;

  constructor(root: HTMLElement, onEdit: () => void) {
    this.#root = root;
    this.#box = find(HTMLTextAreaElement, "textarea", root);
    this.#viewer = find(HTMLElement, ".viewer", root);
    this.#spacer = find(HTMLElement, ".spacer", root);
    this.#visible = find(HTMLElement, ".visible", root);
    this.#gutter = find(HTMLElement, ".gutter", root);
    this.#bar = find(HTMLElement, ".mark", root);
    root.style.setProperty("--line", `${LINE_HEIGHT}px`);

    const replace = (event: Event, text: string) => {
      event.preventDefault();
      this.text = text;
      this.focus();
      onEdit();
    };
    this.#box.addEventListener("beforeinput", (event) => {
      this.#typing = event.inputType !== "insertFromPaste";
      const { value, selectionStart, selectionEnd } = this.#box;
      const next = value.slice(0, selectionStart) + (event.data ?? "") + value.slice(selectionEnd);
      if (next.length > LONGEST_EDITABLE) replace(event, next);
    });
    this.#box.addEventListener("input", () => {
      this.#hold(this.#box.value);
      this.#draw();
      onEdit();
    });
    this.#box.addEventListener("blur", () => (this.#typing = false));
    // A paste goes to the selection, which need not be inside the focused element.
    document.addEventListener("paste", (event) => {
      const pasted = event.clipboardData?.getData("text/plain");
      if (pasted && document.activeElement === this.#viewer) replace(event, pasted);
    });
    root.addEventListener("scroll", () => this.#draw(), { capture: true, passive: true });
    new ResizeObserver(() => this.#draw()).observe(root);
  }

  get text(): string {
    return this.#text;
  }

  set text(text: string) {
    this.#hold(text);
    this.#typing = false;
    const long = text.length > LONGEST_EDITABLE;
    this.#box.hidden = long;
    this.#viewer.hidden = !long;
    this.#box.value = long ? "" : text;
    this.#spacer.style.height = `${long ? this.#lines.length * LINE_HEIGHT : 0}px`;
    this.#scroller.scrollTo(0, 0);
    this.#draw();
  }

  get lineCount(): number {
    return this.#lines.length - (this.#lines.at(-1) === "" ? 1 : 0);
  }

  get readOnly(): boolean {
    return this.#box.hidden === true;
  }

  get #scroller(): HTMLElement {
    return this.readOnly ? this.#viewer : this.#box;
  }

  focus(): void {
    this.#scroller.focus();
  }

  /** Also scrolls to the line, unless someone is typing here. */
  mark(mark: Mark | null): void {
    this.#mark = mark;
    if (!this.#typing) this.#reveal();
    this.#draw();
  }

  /** Takes the focus, with the caret at the marked line. */
  enter(): void {
    const { line = 1, column = 1 } = this.#mark ?? {};
    const before = this.#lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    this.#box.setSelectionRange(before + column - 1, before + column - 1);
    this.#scroller.focus({ preventScroll: true });
    this.#reveal();
  }

  #reveal(): void {
    if (!this.#mark) return;
    const { line, column } = this.#mark;
    const scroller = this.#scroller;
    const rows = Math.floor(scroller.clientHeight / LINE_HEIGHT);
    const top = line < rows ? 0 : (line - Math.ceil(rows / 2)) * LINE_HEIGHT;
    const letterWidth = Number.parseFloat(getComputedStyle(scroller).fontSize) * LETTER_EMS;
    const left = (column - 1 - this.#clipStart(line)) * letterWidth;
    // The line must be drawn before there is anything to scroll sideways.
    scroller.scrollTop = top;
    this.#draw();
    scroller.scrollLeft = left < scroller.clientWidth / 2 ? 0 : left - scroller.clientWidth / 8;
  }

  #hold(text: string): void {
    this.#text = text;
    this.#lines = text.split(/\r\n?|\n/);
    this.#mark = null;
    this.#root.style.setProperty("--digits", String(Math.max(2, String(this.#lines.length).length)));
  }

  #draw(): void {
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(0, Math.floor(scrollTop / LINE_HEIGHT) - 1);
    const lines = this.#lines.slice(first, first + Math.ceil(clientHeight / LINE_HEIGHT) + 3);
    this.#gutter.textContent = lines.map((_, index) => first + index + 1).join("\n");
    this.#gutter.style.translate = `0 ${first * LINE_HEIGHT - scrollTop}px`;

    const drawn = this.readOnly ? lines.map((text, index) => this.#clip(text, first + index + 1)) : [];
    this.#visible.textContent = drawn.join("\n");
    this.#visible.style.top = `${first * LINE_HEIGHT}px`;

    this.#bar.hidden = !this.#mark;
    if (this.#mark) {
      this.#bar.dataset.line = String(this.#mark.line);
      this.#bar.dataset.tone = this.#mark.tone;
      this.#bar.style.translate = `0 ${(this.#mark.line - 1) * LINE_HEIGHT - scrollTop}px`;
    }
  }

  #clip(text: string, line: number): string {
    const start = this.#clipStart(line);
    const end = start + LONGEST_LINE;
    return (start > 0 ? "…" : "") + text.slice(start, end) + (text.length > end ? "…" : "");
  }

  #clipStart(line: number): number {
    const column = this.readOnly && this.#mark?.line === line ? this.#mark.column : 0;
    return column > LONGEST_LINE / 2 ? column - 1 : 0;
  }
}
