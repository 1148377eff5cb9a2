import type { Column } from "./model";

export type Lane = Column["lane"];

/** From left to right. */
export const LANE_NAMES: Record<Lane, string> = {
  backlog: "Backlog",
  todo: "Todo",
  in_progress: "In progress",
  done: "Done",
  canceled: "Canceled",
};

export const LANES = Object.keys(LANE_NAMES) as Lane[];

export const RUN_LABEL = "dw:run";
