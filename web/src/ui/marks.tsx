// The small signs that say what state a thing is in.

import type { VNode } from "preact";
import { words } from "../format";
import { LANE_NAMES, type Lane, RUN_LABEL } from "../lanes";
import type { TicketSummary } from "../model";

const TONES: Record<string, string[]> = {
  good: ["verified", "accepted", "done", "pass", "held"],
  bad: ["failed", "fail", "stuck", "blocked", "interrupted", "rejected", "breached"],
  warn: [
    "waiting",
    "unverified",
    "unsure",
    "dry",
    "stalled",
    "out_of_rounds",
    "over_budget",
    "could_not_run",
  ],
  busy: ["running"],
};

export const toneOf = (state: string): string =>
  Object.keys(TONES).find((tone) => TONES[tone]?.includes(state)) ?? "plain";

/** Where a state's own name would not be understood. */
const NAMES: Record<string, string> = { dry: "Needs a person" };

export function Badge({ state, text }: { state: string; text?: string }): VNode {
  const tone = toneOf(state);
  return (
    <span class={`badge ${tone}`}>
      {tone === "busy" && <span class="dot busy" />}
      <span class="clip">{text ?? NAMES[state] ?? words(state)}</span>
    </span>
  );
}

/** What the ticket is doing, or else how it ended. */
export function Progress({ ticket }: { ticket: TicketSummary }): VNode | null {
  if (ticket.activity) return <Badge state="running" text={words(ticket.activity)} />;
  return ticket.outcome ? <Badge state={ticket.outcome} /> : null;
}

export const ownLabels = (ticket: TicketSummary): string[] =>
  ticket.labels.filter((label) => label !== ticket.outcome && label !== RUN_LABEL);

export function Labels({ ticket }: { ticket: TicketSummary }): VNode {
  const chips = ownLabels(ticket).map((label) => (
    <span key={label} class="chip clip">
      {label}
    </span>
  ));
  return <span class="chips">{chips}</span>;
}

export function LaneIcon({ lane }: { lane: Lane }): VNode {
  return (
    <svg class={`lane-icon ${lane}`} viewBox="0 0 14 14" role="img" aria-label={LANE_NAMES[lane]}>
      <circle cx="7" cy="7" r="6" />
      {lane === "in_progress" && <path d="M7 3.5a3.5 3.5 0 0 1 0 7z" />}
      {lane === "done" && <path d="m4.5 7.2 1.8 1.8 3.2-3.6" />}
      {lane === "canceled" && <path d="m5 5 4 4m0-4-4 4" />}
    </svg>
  );
}

export function TicketRows({ tickets }: { tickets: TicketSummary[] }): VNode {
  return (
    <div class="rows">
      {tickets.map((ticket) => (
        <a key={ticket.key} class="row" href={`#/tickets/${ticket.key}`}>
          <LaneIcon lane={ticket.status} />
          <span class="key">{ticket.key}</span>
          <span class="clip grow">{ticket.title}</span>
          <Progress ticket={ticket} />
        </a>
      ))}
    </div>
  );
}
