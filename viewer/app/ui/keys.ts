// Tables of keys.

/** Each key is an event's `key` or `code`, perhaps after "Ctrl+" (also the Command key) or "Alt+". */
export type Keys = Record<string, ((event: KeyboardEvent) => void) | undefined>;

export function isTyping({ target }: Event): boolean {
  return target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
}

/** Runs the event's entry, if there is one, and then keeps the event from the panes further out. */
export function dispatch(event: KeyboardEvent, keys: Keys): void {
  const prefix = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.altKey ? "Alt+" : "");
  const action = keys[prefix + event.key] ?? keys[prefix + event.code];
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  action(event);
}
