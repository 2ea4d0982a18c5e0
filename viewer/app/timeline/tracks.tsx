// A list of tracks: the pinned ones, or all the rest.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Track, Tracks } from "../api";
import { useAppState } from "../state/state";
import { IconButton } from "../ui/controls";
import { pointBelow, showMenu, type Point } from "../ui/floating";
import { share } from "../ui/format";
import { Grid, type Sight } from "../ui/grid";
import { Icon } from "../ui/icons";
import type { Axis } from "./axis";
import { Plot } from "./plot";
import { useStrips } from "./strips";
import {
  canFold,
  filterBy,
  fold,
  isChosen,
  isFilteredOut,
  pinAt,
  titleOf,
  togglePin,
  trackItems,
} from "./track_actions";

export const TRACK_HEIGHT = 24;
const SIGHT_STEP = 8; // rows
const DRAGGED = "application/x-wick-track";

function showTrackMenu(track: Track, at: Point): void {
  const items = trackItems(track).map((item) => ({
    ...item,
    key: item.key?.replace("ArrowUp", "↑").replace("ArrowDown", "↓"),
  }));
  showMenu(at, titleOf(track), [items]);
}

function Label({ track, total, pinned }: { track: Track; total: number; pinned: boolean }): VNode {
  const { group, pin } = useAppState();
  const nested = !pinned && group === "process" && track.kind !== "process";
  const only = (run: (event: MouseEvent) => void) => (event: MouseEvent) => {
    event.stopPropagation();
    run(event);
  };
  const about =
    track.kind === "thread" && track.process
      ? `thread ${track.id} of ${track.process} (${track.pid})`
      : `${track.kind} ${track.id}`;
  return (
    <div
      role="rowheader"
      class={`label ${track.kind}-label${nested ? " nested" : ""}`}
      title={track.kind === "idle" ? undefined : `${titleOf(track)}: ${about}. Click to show it alone.`}
      onClick={(event) => filterBy(track, event.ctrlKey || event.metaKey || event.shiftKey)}
      draggable={track.kind !== "idle"}
      onDragStart={(event) => event.dataTransfer?.setData(DRAGGED, track.key)}
    >
      {pinned ? (
        <span class="twisty">
          <Icon name="pin" />
        </span>
      ) : canFold(track) ? (
        <span class="twisty" onClick={only(() => fold(track))}>
          <Icon name="chevron" />
        </span>
      ) : (
        <span class="twisty" />
      )}
      <span class="title">{titleOf(track)}</span>
      {(track.kind === "process" || track.kind === "thread") && <span class="id">{track.id}</span>}
      <span class="share" title="Share of the whole run" data-weight={track.weight}>
        {share(track.weight, total)}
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
            onClick={only((event) => showTrackMenu(track, pointBelow(event.currentTarget)))}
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
  const [cursor, setCursor] = useState<{ key: string; row: number } | null>(null);
  const { rows, offset } = tracks;
  const first = Math.max(0, Math.floor(sight.first / SIGHT_STEP) * SIGHT_STEP - offset);
  const inSight = rows.slice(first, first + sight.count + SIGHT_STEP).filter(({ kind }) => kind !== "idle");
  const {
    strips,
    failure,
    retry,
    stale: plotsAreStale,
  } = useStrips(sight.count > 0 ? inSight.map(({ key }) => key) : [], axis);
  const found = rows.findIndex(({ key }) => key === cursor?.key);
  return (
    <div
      class={pinned ? "track-list pinned" : "track-list"}
      aria-busy={stale || (plotsAreStale && !failure)}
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
            <div role="gridcell">
              {track.kind !== "idle" && (
                <Plot title={titleOf(track)} strip={strips.get(track.key)} axis={axis} height={TRACK_HEIGHT - 5} />
              )}
            </div>
          </>
        )}
        attributes={(track, index) => ({
          class: isFilteredOut(track, state) ? "left-out" : "",
          "aria-selected": isChosen(track, state),
          "aria-expanded": canFold(track) && !pinned ? track.open : undefined,
          onDblClick: undefined,
          onDragOver: (event) => event.dataTransfer?.types.includes(DRAGGED) && event.preventDefault(),
          onDrop: (event) => {
            const key = event.dataTransfer?.getData(DRAGGED);
            if (key && key !== track.key) pinAt(key, pinned ? index : state.pin.length);
          },
        })}
        cursor={found >= 0 ? offset + found : cursor && Math.min(cursor.row, tracks.count - 1)}
        onCursor={({ key }, row) => setCursor({ key, row })}
        onActivate={(track) => filterBy(track, false)}
        onMenu={showTrackMenu}
        keys={(track) => ({
          ArrowRight: () => !track.open && fold(track),
          ArrowLeft: () => track.open && fold(track),
          ...Object.fromEntries(
            trackItems(track).flatMap(({ key, disabled, run }) => (key && !disabled ? [[key, run]] : [])),
          ),
        })}
        onSight={onSight}
      />
      {failure && (
        <button class="small trouble" title={failure.error} onClick={retry}>
          The tracks could not be drawn. Try again
        </button>
      )}
    </div>
  );
}
