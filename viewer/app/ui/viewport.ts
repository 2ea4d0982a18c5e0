// An element's size and scrolling, for what draws only the part in sight.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Viewport {
  ref: RefObject<HTMLDivElement>;
  width: number;
  height: number;
  /** From where the element starts, which is its bottom in a reversed column. */
  scroll: number;
}

/** `ref` must be on an element for as long as the component lives. */
export function useViewport(): Viewport {
  const ref = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState({ width: 0, height: 0, scroll: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = (): void => {
      const next = { width: element.clientWidth, height: element.clientHeight, scroll: Math.abs(element.scrollTop) };
      setSize((last) =>
        last.width === next.width && last.height === next.height && last.scroll === next.scroll ? last : next,
      );
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener("scroll", measure);
    measure();
    return () => observer.disconnect();
  }, []);
  return { ref, ...size };
}
