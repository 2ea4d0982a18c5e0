// A short message at the foot of the page.

import { Store } from "./store";

export interface Notice {
  text: string;
  /** Shown as it is, for the user to copy. */
  code?: string;
  /** Stays until it is dismissed. */
  lasting?: boolean;
}

export const notice = new Store<Notice | null>(null);

export function tell(text: string): void {
  notice.value = { text };
}

export function warn(text: string): void {
  notice.value = { text, lasting: true };
}

export async function copy(code: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(code);
    notice.value = { text: "Copied", code };
  } catch {
    notice.value = { text: "This page may not use the clipboard. Copy it from here:", code, lasting: true };
  }
}
