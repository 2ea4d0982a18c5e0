// Threads of different processes may have one tid, so a thread goes by its pid too where that is known.

import type { ThreadKey, Track } from "../api";

export function threadKey(tid: number, pid?: number | null): ThreadKey {
  return pid === null || pid === undefined ? `${tid}` : `${tid}.${pid}`;
}

export function pidOf(track: Track): number | null {
  return track.kind === "process" ? track.id : track.pid;
}

/** Of the thread that a track stands for, if there is one. */
export function threadOf(track: Track): ThreadKey | null {
  return track.tid === null ? null : threadKey(track.tid, pidOf(track));
}
