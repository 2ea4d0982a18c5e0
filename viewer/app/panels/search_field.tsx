// The search field, with the matched share.

import type { VNode } from "preact";
import type { Query } from "../data/query";
import { badSearch, NO_TARGET } from "../state/selection";
import { act, endGesture, TYPING, useAppState } from "../state/state";
import { useStore } from "../state/store";
import { share } from "../ui/format";
import { Icon } from "../ui/icons";
import { dispatch } from "../ui/keys";
import { VIEWS } from "../views/views";
import { focusView } from "./tabs";

export function focusSearch(): void {
  const input = document.querySelector<HTMLInputElement>(".search input");
  input?.focus();
  input?.select();
}

export function SearchField({ found: { data, stale } }: { found: Query<"search"> }): VNode {
  const { search, regex, view } = useAppState();
  const bad = useStore(badSearch);
  const problem = regex && bad?.text === search ? bad.message : null;
  const onKeyDown = (event: KeyboardEvent): void =>
    dispatch(event, {
      Enter: () => search && void VIEWS[view].stepToMatch(event.shiftKey ? -1 : 1).catch(() => undefined),
      ArrowDown: focusView,
      Escape: () => {
        act({ search: "" });
        focusView();
      },
    });
  return (
    <div class="search" role="search">
      <Icon name="search" />
      <input
        placeholder="Search functions"
        aria-label="Search functions"
        aria-invalid={problem !== null}
        spellcheck={false}
        autocomplete="off"
        value={search}
        onInput={(event) => act({ search: event.currentTarget.value, ...(view !== "source" && NO_TARGET) }, TYPING)}
        onBlur={endGesture}
        onKeyDown={onKeyDown}
      />
      <output aria-busy={stale} title={problem ?? undefined}>
        {problem
          ? "not a regular expression"
          : data && (data.matched > 0 ? <b>{share(data.matched, data.total)}</b> : "no match")}
      </output>
      {!search && <kbd>/</kbd>}
      <button
        class="toggle"
        aria-pressed={regex}
        title="Regular expression"
        aria-label="Regular expression"
        onClick={() => act({ regex: !regex })}
      >
        <code>.*</code>
      </button>
    </div>
  );
}
