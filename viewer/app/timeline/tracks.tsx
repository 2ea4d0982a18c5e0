// A list of tracks: the pinned ones, or all the rest.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Track, Tracks } from "../api";
import { useOverview } from "../data/session";
import { useAppState } from "../state/state";
import { IconButton } from "../ui/controls";
import { pointBelow, showMenu, type Point } from "../ui/floating";
import { share } from "../ui/format";
import { Grid, type Sight } from "../ui/grid";
import { Icon } from "../ui/icons";
import type { Axis } from "./axis";
import { EXTRA_TRACKS, OVERLAYS, THREAD_LAYERS, TRACK_HEIGHT, type UsePlots } from "./extensions";
import { Plot } from "./plot";
import { useStrips } from "./strips";
import {
  filterBy,
  fold,
  isChosen,
  isExtra,
  isFilteredOut,
  pinAt,
  titleOf,
  togglePin,
  trackItems,
} from "./track_actions";
import { pidOf } from "./threads";

const SIGHT_STEP = 8; // rows
const DRAGGED = "application/x-wick-track";

function showTrackMenu(track: Track, at: Point, hasWaits: boolean): void {
  const items = trackItems(track, hasWaits).map((item) => ({
    ...item,
    key: item.key?.replace("ArrowUp", "↑").replace("ArrowDown", "↓"),
  }));
  showMenu(at, titleOf(track), [items]);
}

function Label({ track, total, pinned }: { track: Track; total: number; pinned: boolean }): VNode {
  const { group, pin, path } = useAppState();
  const { has_waits } = useOverview();
  const extra = isExtra(track);
  const nested = !pinned && (extra ? track.pid !== null : !path && group === "process" && track.kind !== "process");
  const only = (run: (event: MouseEvent) => void) => (event: MouseEvent) => {
    event.stopPropagation();
    run(event);
  };
  const about =
    track.kind === "thread" && track.process
      ? `thread ${track.id} of ${track.process} (${track.pid})`
      : `${track.kind} ${track.id}`;
  if (track.line > 0) return <div role="rowheader" class="label" aria-label={titleOf(track)} />;
  return (
    <div
      role="rowheader"
      class={`label ${extra ? "extra" : track.kind}-label${nested ? " nested" : ""}`}
      title={track.kind === "idle" || extra ? titleOf(track) : `${titleOf(track)}: ${about}. Click to show it alone.`}
      onClick={(event) => filterBy(track, event.ctrlKey || event.metaKey || event.shiftKey)}
      draggable={track.kind !== "idle"}
      onDragStart={(event) => event.dataTransfer?.setData(DRAGGED, track.key)}
    >
      {pinned ? (
        <span class="twisty">
          <Icon name="pin" />
        </span>
      ) : track.folds ? (
        <span class="twisty" onClick={only(() => fold(track))}>
          <Icon name="chevron" />
        </span>
      ) : (
        <span class="twisty" />
      )}
      <span class="title">{titleOf(track)}</span>
      {(track.kind === "process" || track.kind === "thread") && <span class="id">{track.id}</span>}
      <span
        class="share"
        title={path && !pinned ? "Share of the critical path" : "Share of the whole run"}
        data-weight={track.weight}
      >
        {!extra && share(track.weight, total)}
      </span>
      {track.kind !== "idle" && (
        <span class="tools">
          <IconButton
            icon="pin"
            label={pin.includes(track.key) ? "Unpin" : "Pin"}
            tabIndex={-1}
            onClick={only(() => togglePin(track))}
          />
          <IconButton
            icon="more"
            label="More"
            tabIndex={-1}
            onClick={only((event) => showTrackMenu(track, pointBelow(event.currentTarget), has_waits))}
          />
        </span>
      )}
    </div>
  );
}

interface Props {
  tracks: Tracks;
  /** Whether `tracks` answers an earlier request. */
  stale: boolean;
  axis: Axis;
  pinned: boolean;
  sight: Sight;
  onSight(this: void, sight: Sight): void;
}

export function TrackList({ tracks, stale, axis, pinned, sight, onSight }: Props): VNode {
  const state = useAppState();
  const [cursor, setCursor] = useState<{ key: string; line: number; row: number } | null>(null);
  const { rows, offset } = tracks;
  const first = Math.max(0, Math.floor(sight.first / SIGHT_STEP) * SIGHT_STEP - offset);
  const inSight = sight.count > 0 ? rows.slice(first, first + sight.count + SIGHT_STEP) : [];
  const sampled = inSight.filter((track) => track.kind !== "idle" && !isExtra(track));
  const samples = useStrips(
    sampled.map(({ key }) => key),
    axis,
  );
  const threads = sampled.filter(({ tid }) => tid !== null);
  const layers = THREAD_LAYERS.map((use) => use(threads, axis));
  const extras = new Map(
    Object.entries<UsePlots>(EXTRA_TRACKS).map(([kind, use]) => {
      const own = inSight.filter((track) => track.kind === kind);
      return [kind, use(own, axis)];
    }),
  );
  const queries = [samples, ...layers, ...extras.values()];
  const failed = queries.find(({ failure }) => failure);
  const { has_waits } = useOverview();
  const plot = (track: Track, plotHeight = TRACK_HEIGHT - (has_waits && track.tid !== null ? 11 : 5)): VNode => (
    <>
      <Plot title={titleOf(track)} strip={samples.strips.get(track.key)} axis={axis} height={plotHeight} />
      {track.tid !== null && layers.map((layer) => layer.plot(track))}
    </>
  );
  const found = rows.findIndex(({ key, line }) => key === cursor?.key && line === cursor.line);
  return (
    <div
      class={pinned ? "track-list pinned" : "track-list"}
      aria-busy={stale || queries.some((query) => query.stale && !query.failure)}
      style={pinned ? { flexBasis: rows.length * TRACK_HEIGHT + 1 } : {}}
    >
      <Grid<Track>
        label={pinned ? "Pinned tracks" : "Tracks"}
        role="treegrid"
        class="tracks"
        rowHeight={TRACK_HEIGHT}
        count={tracks.count}
        rows={rows}
        offset={offset}
        cells={(track) => (
          <>
            <Label track={track} total={tracks.total} pinned={pinned} />
            <div role="gridcell" class={isExtra(track) ? "extra" : undefined}>
              {isExtra(track) ? extras.get(track.kind)?.plot(track) : track.kind !== "idle" && plot(track)}
            </div>
          </>
        )}
        attributes={(track, index) => ({
          class: `${isFilteredOut(track, state) ? "left-out" : ""}${track.line > 0 ? " continued" : ""}`,
          "aria-selected": isChosen(track, state),
          "aria-expanded": track.folds && !pinned ? track.open : undefined,
          onDblClick: undefined,
          onDragOver: (event) => event.dataTransfer?.types.includes(DRAGGED) && event.preventDefault(),
          onDrop: (event) => {
            const key = event.dataTransfer?.getData(DRAGGED);
            if (key && key !== track.key) pinAt(key, pinned ? index : state.pin.length);
          },
        })}
        cursor={found >= 0 ? offset + found : cursor && Math.min(cursor.row, tracks.count - 1)}
        onCursor={({ key, line }, row) => setCursor({ key, line, row })}
        onActivate={(track) => filterBy(track, false)}
        onMenu={(track, at) => showTrackMenu(track, at, has_waits)}
        keys={(track) => ({
          ArrowRight: () => !track.open && fold(track),
          ArrowLeft: () => track.open && fold(track),
          ...Object.fromEntries(
            trackItems(track, has_waits).flatMap(({ key, disabled, run }) => (key && !disabled ? [[key, run]] : [])),
          ),
        })}
        reveal={tracks.revealed === null || stale ? null : { row: tracks.revealed, reason: state.waitThread }}
        onSight={onSight}
        overlay={(topOfRow) => {
          const topOf = (tid: number, pid: number | null): number | null => {
            const place = rows.findIndex((row) => row.tid === tid && (pidOf(row) ?? pid) === pid && !isExtra(row));
            return place < 0 ? null : topOfRow(offset + place);
          };
          return OVERLAYS.map((Overlay, index) => <Overlay key={index} axis={axis} topOf={topOf} />);
        }}
      />
      {failed && (
        <button class="small trouble" title={failed.failure?.error} onClick={failed.retry}>
          The tracks could not be drawn. Try again
        </button>
      )}
    </div>
  );
}
