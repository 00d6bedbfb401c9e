// Calls into the worker.

import type { Calls, Reply, Request } from "./worker.js";

let worker: Worker | undefined;
const waiting = new Set<(error: Error) => void>();

export function call<Name extends keyof Calls>(
  name: Name,
  ...args: Parameters<Calls[Name]>
): Promise<Awaited<ReturnType<Calls[Name]>>> {
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }: MessageEvent<Reply>) => {
      port1.close();
      if ("value" in data) resolve(data.value as Awaited<ReturnType<Calls[Name]>>);
      else if (data.fatal) stop(data.error);
      else reject(new Error(data.error));
      waiting.delete(reject);
    };
    worker ??= start();
    worker.postMessage({ name, args } satisfies Request, [port2]);
    waiting.add(reject);
  });
}

function start(): Worker {
  const started = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  started.onerror = () => stop("its script did not load");
  return started;
}

/** The next call starts a new worker. */
function stop(cause: string): void {
  worker?.terminate();
  worker = undefined;
  for (const reject of waiting) reject(new Error(`the checker stopped: ${cause}`));
  waiting.clear();
}
