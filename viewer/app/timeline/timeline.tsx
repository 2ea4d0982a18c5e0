// The overview of the whole run, the ruler and the tracks.

import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { useQuery } from "../data/query";
import { useOverview } from "../data/session";
import type { Span, State } from "../state/fields";
import { tell } from "../state/notice";
import { isOfWaits, selectRange } from "../state/selection";
import { act, adjust, useAppState } from "../state/state";
import { useStore } from "../state/store";
import { Choice, IconButton } from "../ui/controls";
import { Divider } from "../ui/divider";
import { pointBelow, showMenu } from "../ui/floating";
import { duration as lengthOf, plural, stretch } from "../ui/format";
import { usePaging } from "../ui/grid";
import { Icon } from "../ui/icons";
import { dispatch, isTyping } from "../ui/keys";
import { Message } from "../ui/pane";
import { useViewport } from "../ui/viewport";
import { threadOfSelectedWait, wanted } from "../waits/choice";
import { pathSelectionOf } from "../waits/path";
import { Axis, within } from "./axis";
import { TRACK_HEIGHT } from "./extensions";
import { Plot } from "./plot";
import { dragRange, placeOf, RangeCover } from "./range";
import { Ticks } from "./ruler";
import { trackMeasureOf, useStrips } from "./strips";
import { TrackList } from "./tracks";

const OVERVIEW_HEIGHT = 38;
const HEAD_HEIGHT = 69; // of the overview and the ruler
const [TOOLS_WIDTH, TIP_WIDTH] = [80, 120]; // at the end of the ruler
const FEW_TRACKS = 5;
const TRACKS_SHARE = 0.17; // of the window's height, until the divider is moved
const TRACKS_SHARE_WITH_ZONES = 0.32;
const ROWS_BESIDE_ITERATIONS = 4; // a benchmark has a process for each run

function rowsToShow(count: number, hasZones: boolean): number {
  const room = Math.round((innerHeight * (hasZones ? TRACKS_SHARE_WITH_ZONES : TRACKS_SHARE)) / TRACK_HEIGHT);
  return count <= room + 1 ? count : room; // nobody wants to scroll for one row
}

function toggleMark({ range, mark }: State): void {
  if (!range) return tell("Drag over the timeline first, to select a stretch of time");
  const others = mark.filter((span) => span.join() !== range.join());
  act({ mark: others.length < mark.length ? others : [...mark, range] });
}

function TrackOptions({ folded }: { folded: boolean }): VNode {
  const { group, hide, pin } = useAppState();
  const { cpu_count, thread_count, process_count } = useOverview();
  const groups: [State["group"], string, number][] = [
    ["process", "Processes", process_count],
    ["thread", "Threads", thread_count],
    ["cpu", "CPUs", cpu_count],
  ];
  const menu = (event: MouseEvent): void =>
    showMenu(pointBelow(event.currentTarget), "Tracks", [
      [
        {
          label: folded ? "Unfold all processes" : "Fold all processes",
          disabled: group !== "process",
          run: () => adjust({ folded: !folded, toggle: [] }),
        },
        { label: "Unpin all", disabled: pin.length === 0, run: () => act({ pin: [] }) },
        { label: "Show hidden tracks", disabled: hide.length === 0, run: () => act({ hide: [] }) },
      ],
    ]);
  return (
    <div class="gutter">
      <Choice<State["group"]>
        label="Tracks"
        value={group}
        options={groups.flatMap(([value, label, count]) => (count > 0 ? [[value, label]] : []))}
        onChange={(value) => act({ group: value })}
      />
      <IconButton icon="more" label="Track options" onClick={menu} />
    </div>
  );
}

function TrackFilter({ count }: { count: number }): VNode {
  const { trackFilter, hide } = useAppState();
  return (
    <div class="gutter">
      <label class="track-filter">
        <Icon name="search" />
        <input
          placeholder={count > FEW_TRACKS ? `Find among ${plural(count, "track")}` : "Find a track"}
          aria-label="Find a track"
          spellcheck={false}
          value={trackFilter}
          onInput={(event) => adjust({ trackFilter: event.currentTarget.value })}
          onKeyDown={(event) => trackFilter && dispatch(event, { Escape: () => adjust({ trackFilter: "" }) })}
        />
      </label>
      {hide.length > 0 && (
        <button class="small" title="Show them" onClick={() => act({ hide: [] })}>
          {hide.length} hidden
        </button>
      )}
    </div>
  );
}

/** Always the whole run. `shown` is the part that the tracks show. */
function OverviewPlot({ whole, shown }: { whole: Axis; shown: Span | null }): VNode {
  const { range } = useAppState();
  const { strips, stale, failure } = useStrips(["all"], whole);
  const strip = strips.get("all");
  return (
    <div class="overview" aria-busy={stale && !failure} onPointerDown={(event) => dragRange(event, whole)}>
      <Plot title="All that is shown" strip={strip} axis={whole} height={OVERVIEW_HEIGHT} />
      {strip?.answer.unit === "nanoseconds" && (
        <span class="scale">
          {plural(strip.full / strip.bucket, isOfWaits(strip.answer.measure) ? "thread" : "CPU")}
        </span>
      )}
      <RangeCover range={range} axis={whole} />
      {shown && <div class="window" style={placeOf(shown, whole)} />}
    </div>
  );
}

export function Timeline({ duration }: { duration: number }): VNode {
  const state = useAppState();
  const { process_count, thread_count, cpu_count, zone_count, has_phases } = useOverview();
  const port = useViewport();
  const whole = new Axis(within(null, duration), duration, port);
  const axis = new Axis(within(state.window, duration), duration, port, (window) => adjust({ window }));
  const range = state.range && state.range[0] < duration ? within(state.range, duration) : null;

  const { sight, page, onSight } = usePaging();
  const [pinnedSight, onPinnedSight] = useState(sight);
  const [startsFolded] = useState(process_count > FEW_TRACKS);
  const folded = state.folded ?? startsFolded;
  const { toggle, hide, trackFilter: filter, group: by } = state;
  const measure = trackMeasureOf(state);
  const reveal = threadOfSelectedWait(state) ?? undefined;
  const scope = state.path ? pathSelectionOf(state) : { measure };
  const hasTracks = thread_count + cpu_count > 0;
  const listed = useQuery(
    "tracks",
    hasTracks ? { ...scope, by, folded, toggle, hide, filter: filter || undefined, reveal, ...page } : null,
  );
  const pinned = useQuery("tracks", state.pin.length > 0 ? { measure, track: state.pin } : null);

  // The height holds still while the user looks for a track. It starts from a guess, to spare a second layout.
  const [rowsAtRest] = useState({
    count: folded ? process_count : thread_count + Number(thread_count > process_count),
  });
  if (listed.data && !listed.asked?.filter) rowsAtRest.count = Math.max(1, listed.data.count);
  const wantedRows = has_phases ? Math.min(rowsAtRest.count, ROWS_BESIDE_ITERATIONS) : rowsAtRest.count;
  const rows = hasTracks ? rowsToShow(wantedRows, zone_count > 0) + Math.min(state.pin.length, 6) : 0;
  const height = state.timelineHeight ?? HEAD_HEIGHT + rows * TRACK_HEIGHT + (pinned.data ? 1 : 0);

  const fit = (): void =>
    range ? axis.show(range[0] - (range[1] - range[0]) / 20, (range[1] - range[0]) * 1.1) : axis.show(0, duration);
  const keys = { ...axis.keys, f: fit, m: () => toggleMark(state), v: () => selectRange(axis.span) };
  const goal = useStore(wanted);
  useLayoutEffect(() => {
    if (goal) axis.reveal(goal);
  }, [goal]);
  const press = (event: PointerEvent): void => {
    const onPlot =
      event.target instanceof Element && event.target.matches(".tick, .ruler, canvas, .plot, [role=gridcell], .grid");
    if (!onPlot || !axis.holds(event.clientX)) return;
    if (event.shiftKey) axis.panBy(event);
    else dragRange(event, axis);
  };
  const wheel = (event: WheelEvent): void => {
    const grid = (event.target as Element).closest(".grid");
    if (axis.holds(event.clientX)) axis.wheel(event, grid !== null && grid.scrollHeight > grid.clientHeight);
  };
  const zoomed = axis.length < duration;
  return (
    <>
      <section
        class="timeline focusable"
        aria-label="Timeline"
        tabIndex={0}
        style={{ flexBasis: height }}
        onWheel={wheel}
        {...axis.pointerTracking}
        onKeyDown={(event) => !isTyping(event) && dispatch(event, keys)}
      >
        <div class="lane">
          {hasTracks ? <TrackOptions folded={folded} /> : <div class="gutter faint">All samples</div>}
          <OverviewPlot whole={whole} shown={zoomed ? axis.span : null} />
        </div>
        <div class="zoomed" onPointerDown={press}>
          <div class="lane">
            {hasTracks ? <TrackFilter count={rowsAtRest.count} /> : <div class="gutter" />}
            <div class="ruler" ref={port.ref}>
              <Ticks axis={axis} reserved={range || zoomed ? TOOLS_WIDTH : TOOLS_WIDTH + TIP_WIDTH} />
              {state.mark.map((span) => (
                <button
                  key={span.join()}
                  class="mark"
                  style={placeOf(span, axis)}
                  title={`Select ${stretch(span)}`}
                  aria-label={`Select ${stretch(span)}`}
                  onClick={() => selectRange(span)}
                />
              ))}
              {range && (
                <span class="extent" style={placeOf(range, axis)}>
                  <b>{lengthOf(range[1] - range[0])}</b>
                </span>
              )}
              <span class="zoom">
                {!range && !zoomed && <span class="tip faint">Drag to select a time</span>}
                <IconButton icon="minus" label="Zoom out (S)" disabled={!zoomed} onClick={() => axis.zoom(0.5)} />
                <IconButton icon="plus" label="Zoom in (W)" onClick={() => axis.zoom(2)} />
                <IconButton
                  icon="fit"
                  label={range ? "Fit the selection (f)" : "Fit the whole run (f)"}
                  disabled={!range && !zoomed}
                  onClick={fit}
                />
              </span>
            </div>
          </div>
          <div class="lists" aria-busy={[listed, pinned].some(({ stale, failure }) => stale && !failure)}>
            {pinned.data && (
              <TrackList
                tracks={pinned.data}
                stale={pinned.stale}
                axis={axis}
                pinned
                sight={pinnedSight}
                onSight={onPinnedSight}
              />
            )}
            {listed.failure ? (
              <Message title={listed.failure.error} remedy={["Try again", listed.retry]} />
            ) : listed.data?.count === 0 ? (
              <Message
                title={
                  filter ? "No track has that name or id" : hide.length > 0 ? "Every track is hidden" : "No tracks"
                }
              />
            ) : (
              listed.data && (
                <TrackList
                  key={listed.asked?.by}
                  tracks={listed.data}
                  stale={listed.stale}
                  axis={axis}
                  pinned={false}
                  sight={sight}
                  onSight={onSight}
                />
              )
            )}
            <RangeCover range={range} axis={axis} />
          </div>
        </div>
      </section>
      <Divider label="Height of the timeline" field="timelineHeight" pane="above" size={height} />
    </>
  );
}
