// The view's request goes before those of the panes around it, which would take processors from it.

const LONGEST_WAIT = 150; // milliseconds

const leaders = new Set<Promise<unknown>>();

function sleep(time: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, time));
}

export function lead<Reply>(request: Promise<Reply>): Promise<Reply> {
  const end = (): void => void leaders.delete(request);
  leaders.add(request);
  request.then(end, end);
  return request;
}

/** Waits until the view has its answer and has drawn it, unless that takes long. */
export async function giveWay(): Promise<void> {
  await sleep(0); // the view may ask later in this rendering
  if (leaders.size === 0) return;
  const drawn = Promise.allSettled(leaders).then(() => new Promise(requestAnimationFrame));
  await Promise.race([drawn.then(() => sleep(0)), sleep(LONGEST_WAIT)]);
}
