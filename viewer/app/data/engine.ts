// In a one-file page, answers requests in place of a server. src/export/page.c writes the parts that it reads.

import type { Order, Outcome } from "../../engine/messages";
import type { FileStatus, Problem, Status } from "../server_api";

export interface Answer {
  ok: boolean;
  body: unknown;
}

export type Answerer = (name: string, query: string, signal?: AbortSignal) => Promise<Answer>;

function takePart(name: string): string {
  const element = document.getElementById(`wick-${name}`);
  element?.remove();
  return element?.textContent ?? "";
}

function takeText(name: string): string {
  return new TextDecoder().decode(Uint8Array.from(atob(takePart(name)), (letter) => letter.charCodeAt(0)));
}

function ownName(): string {
  const name = location.pathname.split("/").pop() || "profile.html";
  try {
    return decodeURIComponent(name);
  } catch {
    return name; // it has a lone %, or is not UTF-8
  }
}

/** Null in a page that a server gave. */
export function startEngine(): Answerer | null {
  if (!document.getElementById("wick-engine")) return null;
  const worker = new Worker(URL.createObjectURL(new Blob([takeText("worker")], { type: "text/javascript" })));
  const path = ownName();
  const file = { ...(JSON.parse(takeText("status")) as FileStatus), name: path, path };
  let problem: Problem | null = null;

  const ask = async (order: Order): Promise<Outcome> => {
    const outcome = await new Promise<Outcome>((resolve) => {
      worker.onmessage = (message: MessageEvent<Outcome>) => resolve(message.data);
      worker.onerror = () => resolve({ fatal: "the browser does not let this page start its engine" });
      worker.postMessage(order);
    });
    if ("fatal" in outcome) problem = { message: outcome.fatal, hint: "Save the file, and open it with wick view." };
    return outcome;
  };
  const opened = ask({ engine: takePart("engine"), profile: takePart("profile"), path });

  const status = async (after: string | null): Promise<Status> => {
    if (after === "2") await new Promise(() => undefined); // nothing changes any more
    const report = (revision: number, change: Partial<FileStatus>): Status => ({
      revision,
      compares: false,
      files: [{ ...file, ...change }],
    });
    if (after !== "1") return report(1, { state: "loading", generation: 0, opening: null });
    await opened;
    return report(2, problem ? { state: "failed", generation: 0, error: problem } : {});
  };

  // One at a time, so that a request that is withdrawn while it waits costs nothing.
  let last: Promise<unknown> = opened;
  return async (name, query, signal) => {
    if (name === "status") return { ok: true, body: await status(new URLSearchParams(query).get("after")) };
    const turn = last.then(() => (problem || signal?.aborted ? null : ask({ name, query })));
    last = turn;
    const outcome = await turn;
    signal?.throwIfAborted();
    if (outcome && "body" in outcome) return { ok: outcome.ok, body: JSON.parse(outcome.body) as unknown };
    return { ok: false, body: { error: problem?.message, hint: problem?.hint, parameter: null } };
  };
}
