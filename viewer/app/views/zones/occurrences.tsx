// The occurrences of a zone, or of some bars of its histogram.

import type { VNode } from "preact";
import { count as grouped } from "../../../shared/format";
import { useQuery } from "../../data/query";
import { useOverview } from "../../data/session";
import { act, state as current, useAppState } from "../../state/state";
import { TRACK_HEIGHT } from "../../timeline/tiles";
import { duration, moment, plural } from "../../ui/format";
import { Grid } from "../../ui/grid";
import { Pane } from "../../ui/pane";
import type { Occurrence, RowPlace, ZoneKey } from "../../zones_api";
import { ROW_HEIGHT } from "./boxes";
import { markOf, readMark, zoneScopeOf } from "./shared";

const LISTED = 200;
const LEAST_WINDOW = 50; // nanoseconds

type Row = Occurrence & RowPlace;

function isInSight({ track, row }: Row): boolean {
  const line = Math.floor(((row + 0.5) * ROW_HEIGHT) / TRACK_HEIGHT);
  const element = document.querySelector(`[data-track="${track}"][data-line="${line}"]`);
  element?.scrollIntoView({ block: "nearest" });
  return element !== null;
}

/** Moves the timeline there, and pins the track if it is far out of sight. The selection stays. */
function show(row: Row, runEnd: number): void {
  const margin = Math.ceil(Math.max(row.end - row.start, LEAST_WINDOW) / 2);
  const { pin, zoneMark } = current.value;
  const others = pin[0] === readMark(zoneMark)?.track ? pin.slice(1) : pin; // it takes the last one's place
  act({
    window: [Math.max(0, row.start - margin), Math.min(runEnd, row.end + margin)],
    zoneMark: markOf(row, row.start),
    pin: isInSight(row) || pin.includes(row.track) ? pin : [row.track, ...others],
  });
}

function lookInside({ start, end, tid, pid, on_thread }: Row): void {
  const process = pid !== null ? { pid: [pid], processName: [] } : {};
  const thread = on_thread && tid !== null ? { tid: [tid], threadName: [] } : {};
  act({ range: [start, Math.max(end, start + 1)], chartWindow: null, view: "flame", ...process, ...thread });
}

export function Occurrences({
  name,
  first,
  count,
}: {
  name: ZoneKey;
  first: "slowest" | "earliest";
  count: number;
}): VNode {
  const state = useAppState();
  const { duration_ns: runEnd } = useOverview();
  const { zoneBand: band } = state;
  const query = useQuery("zone_occurrences", {
    ...zoneScopeOf(state),
    name,
    first,
    limit: LISTED,
    shortest: band?.[0],
    longest: band ? band[1] - 1 : undefined,
  });
  const rows = query.data?.rows ?? [];
  const cursor = rows.findIndex((row) => markOf(row, row.start) === state.zoneMark);
  const some = count > rows.length && rows.length > 0 ? `${grouped(rows.length)} of ` : "";
  return (
    <Pane query={query}>
      <Grid<Row>
        label="Occurrences"
        class="table occurrences"
        count={rows.length}
        rows={rows}
        header={
          <>
            <div role="columnheader" class="number">
              Length
            </div>
            <div role="columnheader" class="number">
              Start
            </div>
            <div role="columnheader" class="named">
              {some + plural(count, "occurrence")}
              {band && ` from ${duration(band[0])} to ${duration(band[1])}`}
            </div>
          </>
        }
        cells={({ start, end, thread, tid, inexact }) => (
          <>
            <div role="gridcell" class="number">
              {duration(end - start)}
            </div>
            <div role="gridcell" class="number">
              {moment(start, 1000, runEnd ?? start)}
            </div>
            <div role="gridcell" class="named">
              {thread} <span class="faint">{tid}</span>
              {inexact && <span class="tag">{inexact}</span>}
            </div>
          </>
        )}
        attributes={() => ({ title: "Click to find it on the timeline, and press Enter to look inside it" })}
        cursor={cursor < 0 ? null : cursor}
        onCursor={(row) => show(row, runEnd ?? row.end)}
        onActivate={lookInside}
      />
    </Pane>
  );
}
