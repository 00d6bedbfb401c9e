import load, * as engine from "./engine.js";
import type { Input, Options, Problem, Report, Review, Rule } from "./types.js";

export type * from "./types.js";

/** The check could not be made. The command line exits with 2 for the same input. */
export class InputError extends Error {
  override readonly name = "InputError";
  /** At most one for each input. */
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    super(problems.map((problem) => problem.message).join("\n"));
    this.problems = problems;
  }
}

/**
 * Loads the WebAssembly module, from beside this file unless `source` is given. A browser must await it before any
 * other call. In Node the module is loaded already.
 */
export async function init(source?: string | URL | Uint8Array): Promise<void> {
  await load({ module_or_path: source });
}

/**
 * Judges applying `next` where `old` is installed. A CRD that only `old` has counts as deleted.
 *
 * @throws {InputError}
 */
export function check(old: Input, next: Input, options: Options = {}): Report {
  return review(old, next, options).report;
}

/**
 * {@link check}, with each finding's lines.
 *
 * @throws {InputError}
 */
export function review(old: Input, next: Input, { objects, settings, ...others }: Options = {}): Review {
  // Ignoring `{profile: "strict"}` here would pass a change that the caller meant to stop.
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    throw new TypeError(`unknown option "${unknown}"; the options are "objects" and "settings"`);
  }
  const outcome: Omit<Review, "report"> | { problems: Problem[] } = JSON.parse(
    engine.review(
      bytesOf("old", old),
      bytesOf("new", next),
      objects === undefined ? undefined : bytesOf("objects", objects),
      JSON.stringify(settings ?? {}),
    ),
  );
  if ("problems" in outcome) throw new InputError(outcome.problems);
  return { report: JSON.parse(outcome.json), ...outcome };
}

/** Every rule, the gravest first. */
export function rules(): Rule[] {
  return JSON.parse(engine.rules());
}

function bytesOf(name: string, input: Input): Uint8Array {
  if (ArrayBuffer.isView(input)) return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
  if (input instanceof ArrayBuffer) return new Uint8Array(input);
  if (typeof input === "string") return new TextEncoder().encode(input);
  if (typeof input !== "object" || input === null || input instanceof Promise) {
    throw new TypeError(`${name} must be text, bytes or parsed manifests, not ${String(input)}`);
  }
  return new TextEncoder().encode(JSON.stringify(input));
}
