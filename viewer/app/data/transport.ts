// The only code that knows where answers come from.

import type { Failure, Requests } from "../api";
import type { ServerRequests } from "../server_api";
import { startEngine, type Answer } from "./engine";

type Table = Requests & ServerRequests;
export type RequestName = keyof Table;
export type Parameters<Name extends RequestName> = Table[Name][0];
export type Reply<Name extends RequestName> = Table[Name][1];

/** The request arrived, and the answer was no. */
export class Refused extends Error {
  constructor(readonly failure: Failure) {
    super(failure.error);
  }
}

const token = new URLSearchParams(location.search).get("token") ?? "";

export function encode(parameters: object): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters) as [string, unknown][])
    for (const item of [value].flat() as (string | number | boolean | undefined)[])
      if (item !== undefined) query.append(key, String(typeof item === "boolean" ? Number(item) : item));
  return query.toString();
}

async function askServer(name: string, query: string, signal?: AbortSignal): Promise<Answer> {
  const response = await fetch(`api/${name}?${encode({ token })}`, {
    method: "POST",
    headers: { "Content-Type": "application/x-www-form-urlencoded" },
    body: query,
    signal,
  });
  return { ok: response.ok, body: (await response.json()) as unknown };
}

const ask = startEngine() ?? askServer;

/** `query` comes from `encode`. Throws Refused, or another error if nobody answers or it is aborted. */
export async function send<Name extends RequestName>(
  name: Name,
  query: string,
  signal?: AbortSignal,
): Promise<Reply<Name>> {
  const { ok, body } = await ask(name, query, signal);
  if (!ok) throw new Refused(body as Failure);
  return body as Reply<Name>;
}
