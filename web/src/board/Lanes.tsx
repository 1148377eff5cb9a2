import { Plus } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { LANE_NAMES, LANES, type Lane, RUN_LABEL } from "../lanes";
import type { Column, TicketSummary } from "../model";
import { Labels, LaneIcon, Progress } from "../ui/marks";
import { othersIn, type Spot, useMoves } from "./moves";

/** Lanes to the right, and cards down. */
const STEPS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

type LaneEvent = DragEvent & { currentTarget: HTMLElement };

const focusCard = (key?: string): void => document.getElementById(key ?? "")?.focus();

interface Props {
  columns: Column[];
  onAdd: (lane: Lane) => void;
  onMore: () => void;
}

export function Lanes({ columns: stored, onAdd, onMore }: Props): VNode {
  const [columns, move] = useMoves(stored);
  const [dragged, setDragged] = useState<TicketSummary>();
  const [spot, setSpot] = useState<Spot>();
  const [news, setNews] = useState("");

  // A card that changes lane is a new element, and has to be given the focus again.
  const focused = useRef<string>(undefined);
  focused.current = document.activeElement?.closest(".card")?.id;
  useLayoutEffect(() => {
    if (document.activeElement === document.body) focusCard(focused.current);
  });
  // One that moves within its lane keeps the focus, so the browser does not follow it.
  useLayoutEffect(() => {
    document.activeElement?.closest(".card")?.scrollIntoView({ block: "nearest" });
  }, [news]);

  function steer(event: KeyboardEvent, ticket: TicketSummary, index: number): void {
    const step = STEPS[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [right, down] = step;
    const from = LANES.indexOf(ticket.status);
    const to = Math.max(index + down, 0);
    if (!event.shiftKey) {
      const onward = right < 0 ? columns.slice(0, from).reverse() : columns.slice(from + right);
      const tickets = onward.find((column) => column.tickets.length)?.tickets ?? [];
      focusCard(tickets[Math.min(to, tickets.length - 1)]?.key);
      return;
    }
    const column = columns[from + right];
    const last = othersIn(column, ticket.key).length;
    const place = Math.min(to, last);
    if (!column || (down && place === index)) return;
    move(ticket, { lane: column.lane, index: place });
    setNews(`${ticket.key} moved to ${LANE_NAMES[column.lane]}, place ${place + 1}`);
  }

  function hover(event: LaneEvent, lane: Lane): void {
    if (!dragged) return;
    event.preventDefault();
    const next = spotAt(event, lane, dragged);
    if (next.lane !== spot?.lane || next.index !== spot.index) setSpot(next);
  }

  function endDrag(): void {
    setDragged(undefined);
    setSpot(undefined);
  }

  function drop(event: LaneEvent, lane: Lane): void {
    event.preventDefault();
    if (dragged) move(dragged, spotAt(event, lane, dragged));
    endDrag();
  }

  function lane(column: Column): VNode {
    const { lane, total, tickets } = column;
    const isTarget = spot?.lane === lane;
    const ahead = isTarget ? othersIn(column, dragged?.key ?? "")[spot.index] : undefined;
    return (
      <section
        key={lane}
        class={`lane ${isTarget ? "target" : ""}`}
        aria-label={LANE_NAMES[lane]}
        onDragEnter={(event) => hover(event, lane)}
        onDragOver={(event) => hover(event, lane)}
        onDrop={(event) => drop(event, lane)}
      >
        <header class="inline">
          <LaneIcon lane={lane} />
          <h2>{LANE_NAMES[lane]}</h2>
          <span class="muted grow">{total.toLocaleString("en")}</span>
          <button
            type="button"
            class="ghost icon"
            aria-label={`Add to ${LANE_NAMES[lane]}`}
            onClick={() => onAdd(lane)}
          >
            <Plus size={14} />
          </button>
        </header>
        <div class={`cards ${isTarget && !ahead ? "drop-last" : ""}`}>
          {tickets.map((ticket, index) => (
            <a
              key={ticket.key}
              id={ticket.key}
              class={`card ${ticket.key === dragged?.key ? "dragged" : ""} ${ticket === ahead ? "drop-before" : ""}`}
              href={`#/${ticket.labels.includes(RUN_LABEL) ? "runs" : "tickets"}/${ticket.key}`}
              onDragStart={() => setDragged(ticket)}
              onDragEnd={endDrag}
              onKeyDown={(event) => steer(event, ticket, index)}
            >
              <Face ticket={ticket} />
            </a>
          ))}
          {total > tickets.length && (
            <button type="button" class="ghost" onClick={onMore}>
              Show more
            </button>
          )}
        </div>
      </section>
    );
  }

  return (
    <>
      <div class="lanes">{columns.map(lane)}</div>
      <footer class="hints wide-only">
        <span>
          <kbd>←↑↓→</kbd> select
        </span>
        <span>
          <kbd>Shift ←↑↓→</kbd> move
        </span>
        <span>
          <kbd>C</kbd> new ticket
        </span>
        <output>{news}</output>
      </footer>
    </>
  );
}

function Face({ ticket }: { ticket: TicketSummary }): VNode {
  return (
    <>
      <span class="inline card-top">
        <span class="key grow">{ticket.key}</span>
        {ticket.labels.includes(RUN_LABEL) && <span class="badge accent">Run</span>}
        <Progress ticket={ticket} />
      </span>
      <span class="card-title">{ticket.title}</span>
      <Labels ticket={ticket} />
    </>
  );
}

/** Where in a lane the pointer is: behind each card whose middle is above it. */
function spotAt(event: LaneEvent, lane: Lane, held: TicketSummary): Spot {
  const above = [...event.currentTarget.querySelectorAll(".card")].filter((card) => {
    const { top, height } = card.getBoundingClientRect();
    return card.id !== held.key && top + height / 2 < event.clientY;
  });
  return { lane, index: above.length };
}
