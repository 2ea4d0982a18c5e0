// The parts that the details pane is made of.

import type { VNode } from "preact";
import { amount } from "../../shared/format";
import type { Answer, Frame, FunctionDetails, Search } from "../api";
import { openSource, select, targetOf } from "../state/selection";
import { Bar, Name, Section, Swatch } from "../ui/controls";
import { plural, share } from "../ui/format";
import { styleOfKind } from "../ui/palette";
import { showFrameMenu } from "../views/frame_menu";

const MOST_CALLERS = 8;

export function Figure({ label, value, of }: { label: string; value: number; of: Answer }): VNode {
  return (
    <div class="figure" role="group" aria-label={label} data-weight={value}>
      <span class="faint">{label}</span>
      <b>{share(value, of.total)}</b>
      <span class="faint">{amount(of, value)}</span>
    </div>
  );
}

interface Props<Row> {
  rows: Row[];
  /** How many there are, those left out included. */
  count?: number;
  weightOf(this: void, row: Row): number;
  /** What the shares are of. */
  whole: number;
  answer: Answer;
}

/** Functions with their shares. A click selects one. */
export function Ranking<Row extends Frame>({ rows, count = rows.length, weightOf, whole, answer }: Props<Row>): VNode {
  const most = Math.max(...rows.map(weightOf));
  return (
    <div class="ranking">
      {rows.map((row) => (
        <button
          key={row.function ?? row.name}
          disabled={!row.function}
          data-weight={weightOf(row)}
          onClick={() => select(targetOf(row))}
          onDblClick={() => openSource(targetOf(row))}
          onContextMenu={(event) => {
            event.preventDefault();
            showFrameMenu(event, row, targetOf(row));
          }}
        >
          <Bar part={weightOf(row)} whole={most} />
          <Swatch style={styleOfKind(row.kind)} />
          <Name frame={{ ...row, match: false }} room={29} />
          <span title={amount(answer, weightOf(row))}>{share(weightOf(row), whole)}</span>
        </button>
      ))}
      {count > rows.length && <p class="faint">and {plural(count - rows.length, "other")}</p>}
    </div>
  );
}

export function CalledFrom({
  answer,
  whole,
  aside,
}: {
  answer: Search | FunctionDetails;
  whole: number;
  aside: string;
}): VNode {
  const rows = answer.callers.slice(0, MOST_CALLERS);
  return (
    <Section title="Called from" aside={aside}>
      <Ranking rows={rows} count={answer.caller_count} weightOf={(row) => row.weight} whole={whole} answer={answer} />
    </Section>
  );
}
