// Line icons on a grid of 16.

import type { VNode } from "preact";

const PATHS = {
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14",
  close: "m4.5 4.5 7 7m0-7-7 7",
  chevron: "m6 4 4 4-4 4",
  down: "M8 3.5v9m-3.5-3.5L8 12.5 11.5 9",
  check: "m3.5 8.5 3 3 6-7",
  warning: "M8 2.2 1.8 13.3h12.4zM8 6.5v3.2m0 1.7v.1",
  help: "M8 1.7a6.3 6.3 0 1 0 0 12.6A6.3 6.3 0 0 0 8 1.7zM6.2 6.4a1.8 1.8 0 1 1 2.6 1.6c-.5.3-.8.6-.8 1.2m0 1.9v.1",
  info: "M8 1.7a6.3 6.3 0 1 0 0 12.6A6.3 6.3 0 0 0 8 1.7zM8 7.5V11m0-6v.1",
  system: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zm0 0v12m0-8.5 2.8-2.8M8 9l4.7-4.7M8 12.5l5.8-5.8",
  light:
    "M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4zM8 1.5v1.3m0 10.4v1.3M1.5 8h1.3m10.4 0h1.3M3.4 3.4l.9.9m7.4 7.4.9.9m0-9.2-.9.9m-7.4 7.4-.9.9",
  dark: "M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7z",
  terminal: "m3 4.5 3.5 3.5L3 11.5m5.5.5H13",
  undo: "M5.5 3 2.5 6l3 3m-3-3h7a3.5 3.5 0 0 1 0 7H7",
  pin: "M5.5 2.5h5m-4.2 0v4L4 9.5h8l-2.3-3v-4M8 9.5V14",
  more: "M3.5 8h.1m4.350 0h.1m4.350 0h.1",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 3.5v9m11-9v9M5 8h6M6.5 6 4.7 8l1.8 2m3-4 1.8 2-1.8 2",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon ${name}-icon`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo(): VNode {
  return (
    <svg class="logo" viewBox="0 0 16 16" aria-hidden="true">
      <path d="M8 0c1 4 5.5 6 5.5 10.5a5.5 5.5 0 0 1-11 0C2.5 7 7 4 8 0z" />
      <path d="M8 7.5c.5 1.8 2.5 2.6 2.5 4.5a2.5 2.5 0 0 1-5 0c0-1.5 2-2.7 2.5-4.5z" />
    </svg>
  );
}
