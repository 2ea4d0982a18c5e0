// A scrolling area of boxes, with the pointer and the keys that the flame graph and the stack chart share.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { DepthWindow, Frame } from "../api";
import { openSource, targetOf, type Target } from "../state/selection";
import { Canvas } from "../ui/canvas";
import { Facts, Swatch } from "../ui/controls";
import { hideTooltip, showTooltip, type Point } from "../ui/floating";
import { clamp, KIND_NAMES } from "../ui/format";
import { dispatch, type Keys } from "../ui/keys";
import { styleOfKind } from "../ui/palette";
import type { Viewport } from "../ui/viewport";
import { BOX_HEIGHT, drawBoxes, type Box } from "./draw_boxes";
import { showFrameMenu } from "./frame_menu";

const WINDOW_STEP = 32; // rows

/** The rows in sight and some to either side. It changes in steps, so that most scrolling asks nothing. */
export function depthWindow({ scroll }: Viewport): DepthWindow {
  const stepsOf = (pixels: number): number => Math.floor(pixels / BOX_HEIGHT / WINDOW_STEP);
  return {
    depth: Math.max(0, stepsOf(scroll) - 1) * WINDOW_STEP,
    depths: Math.min(512, (3 + stepsOf(innerHeight)) * WINDOW_STEP),
  };
}

export function FrameKind({ frame }: { frame: Frame }): VNode {
  const words = [
    frame.module,
    frame.kind !== "kernel" || !frame.module ? KIND_NAMES[frame.kind] : null,
    frame.inlined && "inlined",
  ];
  return (
    <p class="kind">
      <Swatch style={styleOfKind(frame.kind)} />
      <span>{words.filter(Boolean).join(" · ")}</span>
    </p>
  );
}

interface Props {
  label: string;
  port: Viewport;
  boxes: readonly Box[];
  rowCount: number;
  /** Whether row 0 is at the bottom. */
  upward: boolean;
  searching: boolean;
  target: Target;
  figuresOf(this: void, box: Box): [string, string][];
  onSelect(this: void, box: Box | null): void;
  /** What a double click does. */
  zoom: { label: string; run(box: Box): void };
  /** A part of the calls, such as a function's callers, whose nodes mean nothing elsewhere. */
  partial?: boolean;
  keys?: Keys;
  /** Brings the row into sight, once for each `reason`. */
  reveal?: { row: number; reason: unknown } | null;
}

export function BoxArea(props: Props): VNode {
  const { port, boxes, rowCount, upward, searching, target, reveal } = props;
  const [hovered, setHovered] = useState<Box | null>(null);
  // A chart has many boxes for one node, so the node alone does not say which was chosen.
  const [chosenAt, setChosenAt] = useState(0);
  const topOf = (row: number): number => {
    const offset = row * BOX_HEIGHT - Math.round(port.scroll);
    return upward ? port.height - offset - BOX_HEIGHT + 1 : offset;
  };
  const nearest = (among: Box[], x: number): Box | undefined => {
    const distance = (box: Box): number => Math.max(box.x - x, x - box.x - box.width, 0);
    return among.reduce<Box | undefined>(
      (best, box) => (!best || distance(box) < distance(best) ? box : best),
      undefined,
    );
  };
  const selected = nearest(
    boxes.filter((box) => box.node === target.node),
    chosenAt,
  );

  const scrollTo = (row: number, margin: number): number => {
    const y = row * BOX_HEIGHT;
    const scroll = Math.max(0, clamp(port.scroll, y + BOX_HEIGHT + margin - port.height, y - 2 * BOX_HEIGHT));
    port.ref.current?.scrollTo({ top: upward ? -scroll : scroll });
    return scroll - port.scroll;
  };
  const revealed = useRef<unknown>(undefined);
  useLayoutEffect(() => {
    if (!reveal || reveal.reason === revealed.current) return;
    revealed.current = reveal.reason;
    scrollTo(reveal.row, port.height * 0.6);
  });
  useLayoutEffect(() => hideTooltip, []);

  const bounds = (): DOMRect => port.ref.current?.getBoundingClientRect() ?? new DOMRect();
  const boxAt = ({ clientX, clientY }: Point): Box | null => {
    const { left, top } = bounds();
    const [x, y] = [clientX - left, clientY - top];
    return (
      boxes.find(
        (box) => x >= box.x && x < box.x + box.width && y >= topOf(box.row) && y < topOf(box.row) + BOX_HEIGHT,
      ) ?? null
    );
  };
  const pointAt = (box: Box, scrolled = 0): Point => {
    const { left, top } = bounds();
    return { clientX: left + box.x, clientY: top + topOf(box.row) + BOX_HEIGHT / 2 + (upward ? scrolled : -scrolled) };
  };
  const describe = (box: Box, at: Point): void =>
    showTooltip(
      at,
      <>
        <code class="title">{box.caption}</code>
        {box.frame && <FrameKind frame={box.frame} />}
        <Facts rows={props.figuresOf(box)} />
      </>,
    );
  const hover = (event: PointerEvent | null): void => {
    const box = event && event.buttons === 0 ? boxAt(event) : null;
    setHovered(box);
    if (box && event) describe(box, event);
    else hideTooltip();
  };
  const choose = (box: Box | null): void => {
    setChosenAt(box ? box.x + box.width / 2 : 0);
    props.onSelect(box?.frame ? box : null);
  };
  const zoom = (box: Box | null | undefined): void => {
    hover(null);
    if (box) props.zoom.run(box);
  };
  const targetAt = (box: Box): Target => targetOf(box.frame, props.partial ? null : box.node);
  const menu = (box: Box | null | undefined, at: Point): void => {
    if (!box?.frame) return;
    choose(box);
    showFrameMenu(at, box.frame, targetAt(box), [{ label: props.zoom.label, key: "z", run: () => zoom(box) }]);
  };

  const calls = (row: number): Box[] => boxes.filter((box) => box.row === row && box.frame).sort((a, b) => a.x - b.x);
  const step = (find: (from: Box) => Box | undefined) => (): void => {
    const box = selected
      ? find(selected)
      : boxes.filter(({ frame }) => frame).sort((a, b) => a.row - b.row || b.width - a.width)[0];
    if (!box) return;
    choose(box);
    describe(box, pointAt(box, scrollTo(box.row, 2 * BOX_HEIGHT)));
  };
  const overlapping = (from: Box, row: number): Box | undefined =>
    calls(row)
      .filter((box) => box.x < from.x + from.width - 0.01 && box.x + box.width > from.x + 0.01)
      .sort((a, b) => b.width - a.width)[0];
  const onKeyDown = (event: KeyboardEvent): void => {
    hover(null);
    const openMenu = (): void => selected && menu(selected, pointAt(selected));
    dispatch(event, {
      [upward ? "ArrowUp" : "ArrowDown"]: step((from) => overlapping(from, from.row + 1)),
      [upward ? "ArrowDown" : "ArrowUp"]: step((from) => overlapping(from, from.row - 1)),
      ArrowRight: step((from) => calls(from.row).find((box) => box.x > from.x)),
      ArrowLeft: step((from) =>
        calls(from.row)
          .reverse()
          .find((box) => box.x < from.x),
      ),
      Home: () => scrollTo(0, 0),
      End: () => scrollTo(rowCount, 0),
      Enter: () => selected && openSource(targetAt(selected)),
      z: () => zoom(selected),
      ".": openMenu,
      ContextMenu: openMenu,
      ...props.keys,
    });
  };

  const frameAround = (box: Box | null | undefined, style: string): VNode | null =>
    box ? (
      <div
        class={style}
        style={{ left: box.x, top: topOf(box.row), width: Math.max(2, box.width - 1), height: BOX_HEIGHT - 1 }}
      />
    ) : null;
  return (
    <div
      ref={port.ref}
      class={upward ? "boxes upward" : "boxes"}
      tabIndex={0}
      role="application"
      aria-label={props.label}
      onKeyDown={onKeyDown}
      onBlur={() => hover(null)}
    >
      <div class="extent" style={{ height: rowCount * BOX_HEIGHT }}>
        <div
          class={hovered ? "surface pointing" : "surface"}
          style={{ height: port.height }}
          onPointerMove={hover}
          onPointerLeave={() => hover(null)}
          onWheel={() => hover(null)}
          onClick={(event) => choose(boxAt(event))}
          onDblClick={(event) => zoom(boxAt(event))}
          onContextMenu={(event) => {
            event.preventDefault();
            menu(boxAt(event), event);
          }}
        >
          <Canvas
            width={port.width}
            height={port.height}
            inputs={[boxes, port.scroll, upward, searching, target.function]}
            draw={(context, palette) =>
              drawBoxes(context, palette, { boxes, height: port.height, topOf, searching, outlined: target.function })
            }
          />
          {frameAround(hovered && boxes.includes(hovered) ? hovered : null, "hovered")}
          {frameAround(selected, "selected")}
        </div>
      </div>
      <span class="unseen" aria-live="polite">
        {selected && [selected.caption, ...props.figuresOf(selected).flat()].join(", ")}
      </span>
    </div>
  );
}
