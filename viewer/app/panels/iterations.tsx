// A benchmark's iterations: a bar for each profiled one, which leads to its flame graph, beside the measured runs.

import type { VNode } from "preact";
import { amount, count } from "../../shared/format";
import { useQuery } from "../data/query";
import type { Benchmark, Iteration } from "../iterations_api";
import { act, useAppState } from "../state/state";
import { Canvas } from "../ui/canvas";
import { Facts } from "../ui/controls";
import { hideTooltip, showTooltip } from "../ui/floating";
import { clamp, plural } from "../ui/format";
import { dispatch } from "../ui/keys";
import type { Palette } from "../ui/palette";
import { useViewport } from "../ui/viewport";

const [ABOVE, BELOW, WIDEST_BAR] = [4, 15, 36]; // pixels
const PHASES = ["actual", "first", "pilot", "warmup", "all"];
const COLORS = ["#2f7ed8", "#e8833a", "#2fa36b", "#d0559b", "#a08a1f", "#22a7b5"];

const colorOf = (benchmark: number): string => COLORS[benchmark % COLORS.length] ?? "";
const timeText = (time: number): string =>
  time < 100 ? `${time.toFixed(2)} ns` : amount({ measure: "", unit: "nanoseconds" }, time);

/** Where a time lies. What is over `top` is cut off there. */
function heightScale(top: number, height: number): (time: number) => number {
  return (time) => height - BELOW - Math.min(time / top, 1) * (height - BELOW - ABOVE);
}

interface BarsProps {
  iterations: Iteration[];
  benchmarks: Benchmark[];
  chosen: number;
  top: number;
  onChoose(this: void, iteration: Iteration | undefined): void;
}

function drawBars(
  context: CanvasRenderingContext2D,
  { colors, font }: Palette,
  { iterations, chosen, top, step, height }: BarsProps & { step: number; height: number },
): void {
  const y = heightScale(top, height);
  context.font = `10.5px ${font}`;
  let labelEnd = 0;
  iterations.forEach(({ phase, benchmark, time }, place) => {
    const [x, width] = [place * step, Math.max(1, step - (step > 4 ? 2 : 0))];
    context.globalAlpha = phase === "actual" || place === chosen ? 1 : 0.4;
    context.fillStyle = place === chosen ? colors.accent : colorOf(benchmark);
    context.fillRect(x, Math.min(y(time), y(0) - 1), width, Math.max(1, y(0) - y(time)));
    context.globalAlpha = 1;
    context.fillStyle = colors.paper;
    if (time > top) context.fillRect(x, ABOVE + 4, width, 2);
    if (phase === iterations[place - 1]?.phase || x < labelEnd) return;
    const length = iterations.slice(place).findIndex((other) => other.phase !== phase);
    const room = context.measureText(phase).width + 4;
    if (length > 0 && length * step < room) return;
    context.fillStyle = colors.faint;
    context.fillText(phase, x, height - 3);
    labelEnd = x + room;
  });
}

function Bars(props: BarsProps): VNode {
  const { iterations, benchmarks, chosen, top, onChoose } = props;
  const port = useViewport();
  const step = Math.min(port.width / iterations.length, WIDEST_BAR);
  const placeAt = ({ clientX }: MouseEvent): number =>
    Math.floor((clientX - (port.ref.current?.getBoundingClientRect().left ?? 0)) / step);
  const describe = (event: PointerEvent): void => {
    const iteration = iterations[placeAt(event)];
    if (!iteration) return hideTooltip();
    const { phase, own_number, benchmark, time, calls, whole } = iteration;
    const name = benchmarks[benchmark]?.name;
    const facts: [string, string][] = [
      ["Iteration", `${phase} ${own_number}`],
      [calls ? "A call" : "Time", `${whole ? "" : "at least "}${timeText(time)}, with the profiler`],
    ];
    if (name) facts.unshift(["Benchmark", name.slice(0, 200)]);
    if (calls) facts.push(["Calls", count(calls)]);
    showTooltip(event, <Facts rows={facts} />);
  };
  const move = (by: number) => (): void => onChoose(iterations[clamp(chosen + by, 0, iterations.length - 1)]);
  return (
    <div
      ref={port.ref}
      class="iteration-bars"
      role="application"
      aria-label="Profiled iterations. Click one, or use the left and right arrows, for its flame graph."
      tabIndex={0}
      onClick={(event) => {
        event.currentTarget.focus(); // the view takes it as the tooltip goes
        onChoose(placeAt(event) === chosen ? undefined : iterations[placeAt(event)]);
      }}
      onPointerMove={describe}
      onPointerLeave={hideTooltip}
      onKeyDown={(event) =>
        dispatch(event, {
          ArrowLeft: move(-1),
          ArrowRight: move(1),
          ...(chosen >= 0 && { Escape: () => onChoose(undefined) }),
        })
      }
    >
      <Canvas
        width={port.width}
        height={port.height}
        inputs={[iterations.length, iterations[0], chosen, top]}
        draw={(context, palette) => drawBars(context, palette, { ...props, step, height: port.height })}
      />
    </div>
  );
}

function Measured({ shown, top }: { shown: [number, Benchmark][]; top: number }): VNode {
  const { ref, width, height } = useViewport();
  const draw = (context: CanvasRenderingContext2D, { colors, font }: Palette): void => {
    const y = heightScale(top, height);
    for (const [place, { measured, median }] of shown) {
      context.fillStyle = colorOf(place);
      context.globalAlpha = 0.6;
      const step = (width - 3) / measured.length;
      measured.forEach((time, run) => context.fillRect((run + 0.5) * step, y(time) - 1.5, 3, 3));
      context.globalAlpha = 1;
      if (median !== null) context.fillRect(0, y(median), width, 1);
    }
    context.font = `10.5px ${font}`;
    context.fillStyle = colors.faint;
    context.fillRect(0, y(0), width, 1);
    context.fillText("measured runs, without the profiler", 0, height - 3);
  };
  return (
    <div ref={ref} class="measured-runs">
      <Canvas width={width} height={height} inputs={[shown.length, shown[0]?.[1], top]} draw={draw} />
    </div>
  );
}

function describeMedian(benchmark: Benchmark | undefined): string | undefined {
  if (!benchmark?.count) return undefined;
  const { name, low, high, includes_profiler } = benchmark;
  const runs = `${plural(benchmark.count, "run")} ${includes_profiler ? "with" : "without"} the profiler`;
  return `${name ?? ""}\nThe median of ${runs}; its 95% interval is ${timeText(low ?? 0)} to ${timeText(high ?? 0)}`;
}

function BenchmarkList({ benchmarks }: { benchmarks: Benchmark[] }): VNode {
  const { benchmark: chosen } = useAppState();
  return (
    <ul aria-label="Benchmarks">
      {benchmarks.map(({ name, median }, place) => (
        <li key={place}>
          <button
            class="quiet"
            aria-pressed={name !== null && name === chosen}
            disabled={name === null}
            title={describeMedian(benchmarks[place])}
            onClick={() => act({ benchmark: name === chosen ? null : name, zone: null })}
          >
            <i style={{ background: colorOf(place) }} />
            <span>{name ?? "Median"}</span>
            <b>{median === null ? "none" : timeText(median)}</b>
          </button>
        </li>
      ))}
    </ul>
  );
}

export function IterationsPanel(): VNode | null {
  const { benchmark, phase, zone } = useAppState();
  const { data } = useQuery("iterations", {});
  if (!data) return null;
  const { benchmarks } = data;
  const isShown = (place: number): boolean => benchmark === null || benchmarks[place]?.name === benchmark;
  const shown = [...benchmarks.entries()].filter(([place]) => isShown(place));
  const iterations = data.iterations.filter((iteration) => isShown(iteration.benchmark));
  const zoneOf = (iteration: Iteration): string =>
    `${iteration.phase}#${benchmark === null ? iteration.number : iteration.own_number}`;
  const longest = (list: Iteration[]): number => Math.max(1e-3, ...list.map(({ time }) => time));
  const actual = iterations.filter((iteration) => iteration.phase === "actual");
  // A cold run may be many times longer, and would flatten the rest.
  const top = Math.max(
    Math.min(longest(iterations), actual.length > 0 ? 2 * longest(actual) : Infinity),
    ...shown.map(([, { median }]) => 1.25 * (median ?? 0)),
  );
  const thinning = Math.ceil(data.count / data.iterations.length);
  const choose = (iteration: Iteration | undefined): void =>
    act(iteration ? { zone: zoneOf(iteration), phase: null, range: null, view: "flame" } : { zone: null });
  return (
    <section class="iterations" aria-label="Iterations">
      <div class="iteration-choices">
        <label>
          <b>Iterations</b>
          <select
            aria-label="Phase"
            value={phase ?? "actual"}
            onChange={({ currentTarget }) => act({ phase: currentTarget.value, zone: null })}
          >
            {PHASES.map((name) => (
              <option key={name} value={name}>
                {name === "all" ? "all phases" : name}
              </option>
            ))}
          </select>
        </label>
        <BenchmarkList benchmarks={benchmarks} />
      </div>
      <div class="iteration-scale faint">
        <span>{timeText(top)}</span>
        <span>{thinning > 1 ? `1 bar in ${thinning}` : "0"}</span>
      </div>
      <Bars
        iterations={iterations}
        benchmarks={benchmarks}
        chosen={iterations.findIndex((iteration) => zoneOf(iteration) === zone)}
        top={top}
        onChoose={choose}
      />
      {shown.some(([, { measured }]) => measured.length > 0) && <Measured shown={shown} top={top} />}
    </section>
  );
}
