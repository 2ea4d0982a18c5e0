// Small parts that many panes use.

import type { ComponentChildren, VNode } from "preact";
import { amount } from "../../shared/format";
import type { Answer, Frame } from "../api";
import { clamp, share, withoutArguments } from "./format";
import { Icon, type IconName } from "./icons";

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick(this: void, event: MouseEvent): void;
  disabled?: boolean;
  /** -1 inside a grid, where keys do the same. */
  tabIndex?: number;
}

export function IconButton({ icon, label, ...rest }: IconButtonProps): VNode {
  return (
    <button class="quiet square" title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: [value: Value, label: string][];
  onChange(this: void, value: Value): void;
}

export function Choice<Value>({ label, value, options, onChange }: ChoiceProps<Value>): VNode {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** `style` has classes of shared/kinds.css. */
export function Swatch({ style }: { style: string }): VNode {
  return (
    <svg class={`swatch ${style}`} aria-hidden="true">
      <rect width="100%" height="100%" />
    </svg>
  );
}

export function Bar({ part, whole }: { part: number; whole: number }): VNode {
  return <span class="bar" style={{ width: `${clamp((100 * part) / (whole || 1), 0, 100)}%` }} />;
}

/** An amount and its share, over a bar. */
export function Weight({ value, of }: { value: number; of: Answer }): VNode {
  if (value === 0)
    return (
      <span class="weight" data-weight={0}>
        <span />
        <span class="faint">·</span>
      </span>
    );
  return (
    <span class="weight" data-weight={value}>
      <Bar part={value} whole={of.total} />
      <span>{of.unit === "count" ? value.toLocaleString("en-US") : amount(of, value)}</span>
      <span class="faint">{share(value, of.total)}</span>
    </span>
  );
}

/** Template arguments go if the name is longer than `room` characters. */
export function Name({ frame, room = 80 }: { frame: Frame; room?: number }): VNode {
  const text = frame.name.length > room ? withoutArguments(frame.name) : frame.name;
  return (
    <code class={`name${frame.match ? " match" : ""}${frame.inlined ? " slanted" : ""}`} title={frame.name}>
      {text}
    </code>
  );
}

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="section" aria-label={title}>
      <h3>
        {title}
        <span>{aside}</span>
      </h3>
      {children}
    </section>
  );
}

/** Pairs of a term and its value. */
export function Facts({ rows }: { rows: [string, ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {rows.map(([term, value]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
