// What floats over the page: the tooltip, the menu, dialogs and the notice.

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { notice } from "../state/notice";
import { Store, useStore } from "../state/store";
import { IconButton } from "./controls";
import { clamp } from "./format";
import { dispatch, type Keys } from "./keys";

export interface Point {
  clientX: number;
  clientY: number;
}

export interface MenuItem {
  label: string;
  key?: string;
  disabled?: boolean;
  run(this: void): void;
}

const MARGIN = 8;
const NOTICE_TIME = 4000; // milliseconds

const tooltip = new Store<{ at: Point; content: VNode } | null>(null);
const menu = new Store<{ at: Point; title: string; groups: MenuItem[][] } | null>(null);

export function showTooltip(at: Point, content: VNode): void {
  if (!menu.value) tooltip.value = { at, content };
}

export function hideTooltip(): void {
  tooltip.value = null;
}

export function showMenu(at: Point, title: string, groups: MenuItem[][]): void {
  hideTooltip();
  menu.value = { at, title, groups };
}

export function pointBelow(element: EventTarget | null): Point {
  const { left, bottom } = (element as Element).getBoundingClientRect();
  return { clientX: left, clientY: bottom };
}

/** Below and to the right of the point, or above it where there is no room. */
function place(element: HTMLElement, { clientX, clientY }: Point, gap: number): void {
  const { offsetWidth: width, offsetHeight: height } = element;
  const below = clientY + gap + height + MARGIN <= innerHeight;
  const x = clamp(clientX + gap, MARGIN, innerWidth - width - MARGIN);
  const y = Math.max(MARGIN, below ? clientY + gap : clientY - gap - height);
  element.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
}

function Tooltip(): VNode | null {
  const shown = useStore(tooltip);
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (shown && ref.current) place(ref.current, shown.at, 14);
  });
  return (
    shown && (
      <div ref={ref} class="floating tooltip" role="tooltip">
        {shown.content}
      </div>
    )
  );
}

interface DialogProps {
  label: string;
  class: string;
  /** In the middle of the page without it. */
  at?: Point;
  onClose(this: void): void;
  keys?: Keys;
  children: ComponentChildren;
}

/** Takes the focus while it lives, and then gives it back. */
export function Dialog({ label, class: style, at, onClose, keys = {}, children }: DialogProps): VNode {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    if (dialog && at) place(dialog, at, 2);
    return () => dialog?.close();
  }, []);
  const onKeyDown = (event: KeyboardEvent): void => {
    event.stopPropagation();
    dispatch(event, { ...keys, Escape: onClose });
  };
  return (
    <dialog
      ref={ref}
      class={at ? `floating ${style}` : style}
      aria-label={label}
      onCancel={onClose}
      onKeyDown={onKeyDown}
      onPointerDown={(event) => event.target === ref.current && onClose()}
      onContextMenu={(event) => event.preventDefault()}
    >
      <div>{children}</div>
    </dialog>
  );
}

function Menu(): VNode | null {
  const shown = useStore(menu);
  if (!shown) return null;
  const close = (): void => void (menu.value = null);
  const choose = (item: MenuItem): void => {
    close();
    item.run();
  };
  const step = (event: KeyboardEvent, by: number): void => {
    const items = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("button:enabled")];
    items[(items.findIndex((item) => item === document.activeElement) + by + items.length) % items.length]?.focus();
  };
  const keys: Keys = { ArrowDown: (event) => step(event, 1), ArrowUp: (event) => step(event, -1) };
  for (const item of shown.groups.flat())
    if (item.key?.length === 1 && !item.disabled) keys[item.key] = () => choose(item);
  return (
    <Dialog label={shown.title} class="menu" at={shown.at} onClose={close} keys={keys}>
      <header>{shown.title}</header>
      <div role="menu">
        {shown.groups.map((group, index) => (
          <div key={index} role="group">
            {group.map((item) => (
              <button
                key={item.label}
                role="menuitem"
                disabled={item.disabled}
                onClick={() => choose(item)}
                onPointerMove={(event) => event.currentTarget.focus()}
              >
                {item.label}
                {item.key && <kbd>{item.key}</kbd>}
              </button>
            ))}
          </div>
        ))}
      </div>
    </Dialog>
  );
}

function Notice(): VNode {
  const shown = useStore(notice);
  const dismiss = (): void => void (notice.value = null);
  useEffect(() => {
    const timer = shown && !shown.lasting ? setTimeout(dismiss, NOTICE_TIME) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div role="status">
      {shown && (
        <div class="notice">
          <span>{shown.text}</span>
          {shown.code && <code>{shown.code}</code>}
          <IconButton icon="close" label="Dismiss" onClick={dismiss} />
        </div>
      )}
    </div>
  );
}

export function Floating(): VNode {
  return (
    <>
      <Tooltip />
      <Menu />
      <Notice />
    </>
  );
}
