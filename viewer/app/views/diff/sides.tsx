// What the selection is compared with, and the controls that choose it.

import type { VNode } from "preact";
import type { Comparing } from "../../comparison_api";
import { session } from "../../data/session";
import { encode, send } from "../../data/transport";
import type { State } from "../../state/fields";
import { searchingOf, selectionOf, setInverted } from "../../state/selection";
import { act, useAppState } from "../../state/state";
import { useStore } from "../../state/store";
import { baseName } from "../../ui/format";

function isPinned({ pinnedRange, pinnedZone }: State): boolean {
  return pinnedRange !== null || pinnedZone !== null;
}

/** The timeline is of one file alone, and a comparison of two needs its room. */
export function hidesTimeline(state: State): boolean {
  return state.view === "diff" && session.value.files.length > 1 && !state.diffTimeline;
}

/** A neighbour on the command line, unless another was chosen. */
function otherFile({ file, against }: State): number {
  const { length } = session.value.files;
  return against !== null && against < length ? against : file > 0 ? file - 1 : Math.min(1, length - 1);
}

export function comparingOf(state: State): Comparing {
  const other = isPinned(state) ? state.file : otherFile(state);
  return {
    ...selectionOf(state),
    ...searchingOf(state),
    other: other === state.file ? undefined : other,
    other_start: state.pinnedRange?.[0],
    other_end: state.pinnedRange?.[1],
    other_zone: state.pinnedZone ?? undefined,
    is_before: state.file < other !== state.swapped,
    normalize: state.normalized,
  };
}

export async function diffCommand(state: State): Promise<string | null> {
  const request = encode({ file: state.file, ...comparingOf(state), limit: 1 });
  return (await send("comparison", request).catch(() => null))?.command ?? null;
}

function Toggle(props: { label: string; title: string; on: boolean; set(this: void, on: boolean): void }): VNode {
  return (
    <button class="toggle" aria-pressed={props.on} title={props.title} onClick={() => props.set(!props.on)}>
      {props.label}
    </button>
  );
}

export function SideControls(): VNode {
  const state = useAppState();
  const { files } = useStore(session);
  const pinned = isPinned(state);
  const pin = (on: boolean): void => act({ pinnedRange: on ? state.range : null, pinnedZone: on ? state.zone : null });
  return (
    <div class="controls">
      {files.length > 2 && !pinned && (
        <select
          aria-label="Compare with"
          value={otherFile(state)}
          onChange={(event) => act({ against: Number(event.currentTarget.value) })}
        >
          {files.map(
            ({ name }, index) =>
              index !== state.file && (
                <option key={index} value={index}>
                  with {baseName(name)}
                </option>
              ),
          )}
        </select>
      )}
      {files.length > 1 && (
        <Toggle
          label="Timeline"
          title="Show the open file’s timeline"
          on={state.diffTimeline}
          set={(diffTimeline) => act({ diffTimeline })}
        />
      )}
      {(pinned || state.range || state.zone) && (
        <Toggle label="Pin" title="Keep this time or zone as one side, and select the other" on={pinned} set={pin} />
      )}
      {(pinned || files.length > 1) && (
        <Toggle label="Swap" title="Exchange before and after" on={state.swapped} set={(swapped) => act({ swapped })} />
      )}
      <Toggle
        label="Normalise"
        title="Make the totals equal, to compare shares"
        on={state.normalized}
        set={(normalized) => act({ normalized })}
      />
      <Toggle label="Inverted" title="Start from the innermost functions (i)" on={state.inverted} set={setInverted} />
    </div>
  );
}
