// Moving cards. A move shows at once, and is taken back if the server refuses it.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { patch } from "../api";
import type { Lane } from "../lanes";
import { reload } from "../live";
import type { Column, TicketSummary } from "../model";
import { complain } from "../ui/toast";

/** A place for a card: its index among the lane's other cards. */
export interface Spot {
  lane: Lane;
  index: number;
}

export type Move = (ticket: TicketSummary, to: Spot) => void;

export const othersIn = (column: Column | undefined, key: string): TicketSummary[] =>
  column?.tickets.filter((ticket) => ticket.key !== key) ?? [];

/** The columns as they will be once the moves so far are stored, and the way to make another. */
export function useMoves(stored: Column[]): [Column[], Move] {
  const [shown, setShown] = useState(stored);
  const latest = useRef(stored);
  const pending = useRef(0);
  const queue = useRef(Promise.resolve());
  // Our own moves raise a revision too, and must not make the next one look stale.
  const ownRevisions = useRef(new Map<string, number>());

  useLayoutEffect(() => {
    latest.current = stored;
    if (!pending.current) setShown(stored);
  }, [stored]);

  async function store(ticket: TicketSummary, fields: object): Promise<void> {
    const revision = Math.max(ticket.revision, ownRevisions.current.get(ticket.key) ?? 0);
    try {
      const saved = await patch({ key: ticket.key, revision }, fields);
      ownRevisions.current.set(saved.key, saved.revision);
    } catch (error) {
      complain(error);
      setShown(latest.current);
    }
    pending.current -= 1;
    reload();
  }

  const move: Move = (ticket, to) => {
    const target = shown.find(({ lane }) => lane === to.lane);
    const others = othersIn(target, ticket.key);
    const before = others[to.index]?.key;
    const place = before ? { before } : { after: others.at(-1)?.key };
    setShown(shown.map((column) => moved(column, ticket, to)));
    pending.current += 1;
    queue.current = queue.current.then(() => store(ticket, { status: to.lane, ...place }));
  };

  return [shown, move];
}

function moved(column: Column, ticket: TicketSummary, to: Spot): Column {
  const tickets = othersIn(column, ticket.key);
  if (column.lane === to.lane) tickets.splice(to.index, 0, { ...ticket, status: to.lane });
  return { ...column, tickets, total: column.total + tickets.length - column.tickets.length };
}
