import type { VNode } from "preact";
import { duration, span, words } from "../format";
import { useNow } from "../live";
import type { Phase } from "../model";

/** A longer time with no agent at work, such as a wait for an answer, is drawn this long. */
const LONGEST_GAP_MS = 120_000;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

interface Bar {
  phase: Phase;
  start: number;
  end: number;
}

/** One ticket's hold on a slot, from its first phase in a round to its last. */
interface Stay {
  key: string;
  start: number;
  end: number;
  bars: Bar[];
}

export function Timeline({ runKey, phases }: { runKey: string; phases: Phase[] }): VNode {
  const bars = barsOf(phases, useNow(phases.some((phase) => phase.running)));
  const total = bars.reduce((latest, bar) => Math.max(latest, bar.end), 1);
  const names = [...new Set(phases.map((phase) => phase.name))];
  return (
    <div class="panel timeline">
      {slotsOf(bars, runKey).map((stays, index) => (
        <div key={stays[0]?.start} class="slot">
          <span class="muted">Slot {index + 1}</span>
          <div class="track">{stays.map((stay) => stayView(stay, total))}</div>
        </div>
      ))}
      <div class="ticks muted">
        {TICKS.map((share) => (
          <span key={share}>{share ? duration(share * total) : "0"}</span>
        ))}
      </div>
      <div class="legend muted">
        {names.map((name) => (
          <span key={name}>
            <span class="dot" data-phase={name} /> {words(name)}
          </span>
        ))}
      </div>
    </div>
  );
}

function stayView(stay: Stay, total: number): VNode {
  const length = Math.max(stay.end - stay.start, 1);
  const place = (start: number, end: number, whole: number): Record<string, string> => ({
    left: `${(100 * start) / whole}%`,
    width: `${(100 * (end - start)) / whole}%`,
  });
  return (
    <a
      key={stay.start}
      class="stay"
      href={`#/tickets/${stay.key}`}
      style={place(stay.start, stay.end, total)}
    >
      <span class="key">{stay.key}</span>
      {stay.bars.map(({ phase, start, end }, index) => (
        <span
          key={phase.id}
          class={`bar ${start < (stay.bars[index - 1]?.end ?? 0) ? "beside" : ""}`}
          data-phase={phase.name}
          title={`${stay.key} ${phase.name}, attempt ${phase.attempt}: ${duration(end - start)}`}
          style={place(start - stay.start, end - stay.start, length)}
        />
      ))}
    </a>
  );
}

/** The phases, which come in order of their start, on a clock that begins at 0. */
function barsOf(phases: Phase[], now: number): Bar[] {
  let origin = Date.parse(phases[0]?.started ?? "");
  let busyUntil = origin;
  return phases.map((phase) => {
    const [start, end] = span(phase, now);
    origin += Math.max(start - busyUntil - LONGEST_GAP_MS, 0);
    busyUntil = Math.max(busyUntil, end);
    return { phase, start: start - origin, end: end - origin };
  });
}

/** Gives each stay the first slot that is free, as the dispatcher does. */
function slotsOf(bars: Bar[], runKey: string): Stay[][] {
  const groups = Map.groupBy(bars, ({ phase: { ticket, round, id } }) =>
    ticket && ticket !== runKey ? `${ticket} ${round}` : id,
  );
  const slots: Stay[][] = [];
  for (const group of groups.values()) {
    const start = Math.min(...group.map((bar) => bar.start));
    const end = Math.max(...group.map((bar) => bar.end));
    const stay = { key: group[0]?.phase.ticket ?? runKey, start, end, bars: group };
    const free = slots.find((stays) => stays.every((other) => other.end <= start));
    if (free) free.push(stay);
    else slots.push([stay]);
  }
  return slots;
}
