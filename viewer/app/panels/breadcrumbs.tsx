// The selection, piece by piece, and what it weighs.

import type { VNode } from "preact";
import { amount, withoutArguments } from "../../shared/format";
import type { Summary } from "../api";
import { useQuery } from "../data/query";
import { useOverview } from "../data/session";
import { encode, send } from "../data/transport";
import type { State } from "../state/fields";
import { copy, tell } from "../state/notice";
import { inOneCase } from "../state/pattern";
import { clearSelection, isOfWaits, selectionOf, selectRange, toggled, withoutFilter } from "../state/selection";
import { act, canUndo, state as current, undo, useAppState } from "../state/state";
import { crumbOf, removeTransform } from "../state/transforms";
import { IconButton } from "../ui/controls";
import { plural, share, stretch } from "../ui/format";
import { Icon } from "../ui/icons";
import { VIEWS } from "../views/views";

const MOST_NAMED_TRACKS = 4;

export async function copyCommand(): Promise<void> {
  const state = current.value;
  const view = VIEWS[state.view];
  if (view.command) {
    const command = await view.command(state);
    return command ? copy(command) : tell("No command gives this view");
  }
  const request = { file: state.file, ...(view.scope ?? selectionOf)(state), view: view.report(state) };
  const summary = await send("summary", encode(request)).catch(() => null);
  if (summary?.command) await copy(summary.command);
  else
    tell(
      summary
        ? "There is no command, since a transform names something that this profile lacks"
        : "The server did not answer",
    );
}

function Crumb({ kind, name, onRemove }: { kind: string; name?: string | null; onRemove: () => void }): VNode {
  return (
    <li>
      <Icon name="chevron" />
      <span class="crumb" title={name ?? undefined}>
        <span class={name ? "faint" : ""}>{kind}</span>
        {name && <b>{withoutArguments(inOneCase(name))}</b>}
        <IconButton icon="close" label={`Remove ${kind} ${name ?? ""}`.trim()} onClick={onRemove} />
      </span>
    </li>
  );
}

type NameList = "processName" | "threadName" | "state" | "reason" | "lock" | "waker";

function crumbsOfList(state: State, list: NameList, kind: string = list): VNode[] {
  return state[list].map((name) => (
    <Crumb key={list + name} kind={kind} name={name} onRemove={() => act({ [list]: toggled(state[list], name) })} />
  ));
}

function FilterCrumbs(): VNode {
  const state = useAppState();
  const kinds = [
    ["pid", "p", "process"],
    ["tid", "t", "thread"],
    ["cpu", "c", "CPU"],
  ] as const;
  const filters = kinds.flatMap(([list, prefix, kind]) =>
    state[list].map((id) => ({ list, kind, id, key: `${prefix}${id}` })),
  );
  const few = filters.length <= MOST_NAMED_TRACKS;
  const tracks = useQuery("tracks", few && filters.length > 0 ? { track: filters.map(({ key }) => key) } : null).data
    ?.rows;
  if (!few) return <Crumb kind={`${filters.length} tracks`} onRemove={() => act(withoutFilter(state))} />;
  return (
    <>
      {filters.map(({ list, kind, id, key }) => {
        const keys = [key, ...state.pid.map((pid) => `${key}.${pid}`)];
        const name = list === "cpu" ? "" : (tracks?.find((track) => keys.includes(track.key))?.name ?? "");
        return (
          <Crumb
            key={key}
            kind={kind}
            name={`${name} ${id}`.trim()}
            onRemove={() => act({ [list]: toggled(state[list], id) })}
          />
        );
      })}
    </>
  );
}

function WaitCrumbs({ state, summary }: { state: State; summary: Summary | null }): VNode | null {
  const aside = summary?.set_aside;
  return (
    <>
      {(["state", "reason", "lock", "waker"] as const).flatMap((kind) => crumbsOfList(state, kind))}
      {summary?.unknown_reasons_ns ? (
        <Crumb
          kind="left out"
          name={`${amount(summary, summary.unknown_reasons_ns)} of unknown reason`}
          onRemove={() => act({ measure: "wait", reason: [], lock: [], waker: [], waitsBy: "reason" })}
        />
      ) : null}
      {summary && aside && aside.total > 0 ? (
        <Crumb
          kind="set aside"
          name={`${amount(summary, aside.total)} of ${plural(aside.threads, "idle pool thread")} in ${aside.function}`}
          onRemove={() => act({ idle: "show" })}
        />
      ) : (
        state.idle !== "usual" && <Crumb kind="idle pools" name={state.idle} onRemove={() => act({ idle: "usual" })} />
      )}
    </>
  );
}

export function Breadcrumbs(): VNode {
  const state = useAppState();
  const overview = useOverview();
  const { scope, isRecorded } = VIEWS[state.view];
  const selection = (scope && isRecorded?.(overview) !== false ? scope : selectionOf)(state);
  const { data, asked, stale } = useQuery("summary", selection);
  const nameOf = (transform: string): string | null | undefined =>
    data?.transforms[asked?.transform?.findIndex((known) => known === transform) ?? -1]?.name;
  return (
    <nav class="breadcrumbs" aria-label="Selection">
      <ol>
        <li>
          <button class="quiet" title="Clear the selection" onClick={clearSelection}>
            All samples
          </button>
        </li>
        {state.range && <Crumb kind="time" name={stretch(state.range)} onRemove={() => selectRange(null)} />}
        {crumbsOfList(state, "processName", "processes")}
        {crumbsOfList(state, "threadName", "threads")}
        <FilterCrumbs />
        {state.benchmark && (
          <Crumb kind="benchmark" name={state.benchmark} onRemove={() => act({ benchmark: null, zone: null })} />
        )}
        {data?.phase && data.phase !== "all" && (
          <Crumb kind="phase" name={data.phase} onRemove={() => act({ phase: "all" })} />
        )}
        {state.zone && <Crumb kind="zone" name={state.zone} onRemove={() => act({ zone: null })} />}
        {state.eventSearch && (
          <Crumb kind="events" name={state.eventSearch} onRemove={() => act({ eventSearch: "" })} />
        )}
        {state.path && <Crumb kind="critical path" onRemove={() => act({ path: false })} />}
        {isOfWaits(selection.measure ?? null) && <WaitCrumbs state={state} summary={data} />}
        {state.transform.map((transform, index) => (
          <Crumb
            key={index}
            kind={crumbOf(transform)}
            name={nameOf(transform)}
            onRemove={() => removeTransform(index)}
          />
        ))}
      </ol>
      <span class="total" aria-busy={stale} data-weight={data?.total}>
        {data && (
          <>
            {data.estimated && "estimated: "}
            <b>{amount(data, data.total)}</b>
            {data.total !== data.profile_total && ` · ${share(data.total, data.profile_total)} of all`}
          </>
        )}
      </span>
      <IconButton icon="undo" label="Undo (u)" disabled={!canUndo()} onClick={undo} />
      <button
        class="quiet"
        title="Copy the wick report command for this selection (y)"
        onClick={() => void copyCommand()}
      >
        <Icon name="terminal" />
        Copy as command
      </button>
    </nav>
  );
}
