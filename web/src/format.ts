import type { Phase, Usage } from "./model";

// Made on first use, since that loads the browser's calendars.
let moment: Intl.DateTimeFormat | undefined;

export function when(time: string): string {
  moment ??= new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  return moment.format(new Date(time));
}

export const cost = ({ usd, complete }: Usage): string =>
  `${complete ? "" : "≥ "}$${usd.toFixed(2)}`;

export const tokens = (usage: Usage): string =>
  (usage.input_tokens + usage.output_tokens).toLocaleString("en", { notation: "compact" });

export function duration(milliseconds: number): string {
  const seconds = Math.max(milliseconds, 0) / 1000;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${Math.floor(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor((seconds % 3600) / 60)}m`;
}

/** When a phase began and ended. One whose run died under it has no known length. */
export function span(phase: Phase, now: number): [number, number] {
  const start = Date.parse(phase.started);
  if (phase.ended) return [start, Date.parse(phase.ended)];
  return [start, phase.running ? now : start];
}

/** `out_of_rounds` as "Out of rounds". */
export const words = (name: string): string =>
  name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
