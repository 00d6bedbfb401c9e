// Runs the engine off the main thread, so that a large CRD never freezes the page.

import { decode } from "../package/engine.js";
import { InputError, init, review, rules } from "../package/index.js";
import type { Options, Problem, Review } from "../package/index.js";

const calls = {
  rules,

  review(old: string, next: string, options: Options): Review | { problems: Problem[] } {
    try {
      return review(old, next, options);
    } catch (error) {
      if (error instanceof InputError) return { problems: error.problems };
      throw error;
    }
  },

  /** Several files become one stream of documents. */
  async read(files: File[]): Promise<string> {
    const texts = await Promise.all(files.map(textOf));
    return texts.join("\n---\n");
  },
};

export type Calls = typeof calls;
export interface Request {
  name: keyof Calls;
  args: unknown[];
}
/** After a `fatal` error the engine's memory cannot be trusted. */
export type Reply = { value: unknown } | { error: string; fatal: boolean };

async function textOf(file: File): Promise<string> {
  const stream = file.name.endsWith(".gz") ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
  const bytes = await new Response(stream).arrayBuffer().catch(() => {
    throw new Error(`${file.name}: cannot be read; it is a folder, or a damaged archive`);
  });
  return decode(file.name, new Uint8Array(bytes));
}

const ready = init();

addEventListener("message", async ({ data, ports: [port] }: MessageEvent<Request>) => {
  let loaded = false;
  let reply: Reply;
  try {
    await ready;
    loaded = true;
    reply = { value: await Reflect.apply(calls[data.name], undefined, data.args) };
  } catch (error) {
    const fatal = !loaded || error instanceof WebAssembly.RuntimeError || error instanceof RangeError;
    reply = { error: error instanceof Error ? error.message : String(error), fatal };
  }
  port?.postMessage(reply);
});
