// What the server sends; host/src/web has the other side.

export const LANES = ["backlog", "todo", "in_progress", "done", "canceled"] as const;
export type Lane = (typeof LANES)[number];

export const LANE_NAMES: Record<Lane, string> = {
  backlog: "Backlog",
  todo: "Todo",
  in_progress: "In progress",
  done: "Done",
  canceled: "Canceled",
};

export const RUN_LABEL = "dw:run";

/** A ticket without its card. */
export interface Summary {
  key: string;
  title: string;
  status: Lane;
  labels: string[];
  outcome: string | null;
  parent: string | null;
  revision: number;
  /** The phase or gate that it is in. */
  activity: string | null;
}

export interface Column {
  lane: Lane;
  total: number;
  tickets: Summary[];
}

export interface Comment {
  id: number;
  author: string;
  body: string;
  automatic: boolean;
  created: string;
}

export interface Ticket extends Omit<Summary, "outcome" | "activity"> {
  description: string;
  assignee: string | null;
  project: string | null;
  release: string | null;
  deleted: boolean;
  created: string;
  comments: Comment[];
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  usd: number;
  complete: boolean;
}

/** Which try at a ticket something belongs to. */
export interface Attempted {
  id: number;
  round: number;
  attempt: number;
}

/** One call of an agent. */
export interface Phase extends Attempted {
  ticket: string | null;
  name: string;
  started: string;
  ended: string | null;
  running: boolean;
  failure: string | null;
  usage: Usage | null;
}

export type GateResult = "held" | "breached" | "does_not_apply" | "could_not_run";

export interface Gate extends Attempted {
  gate: string;
  /** Whether the work could go on. */
  passed: boolean;
  result: GateResult;
  summary: string;
  output: string;
  files: string[];
}

export interface Verdict extends Attempted {
  mode: string;
  verdict: string;
  reasons: string[];
  /** What was checked, in whatever shape the verifier chose. */
  checks: unknown;
}

export interface Change {
  base: string;
  commit: string;
}

export interface TicketPage {
  ticket: Ticket;
  summary: Summary;
  subtasks: Summary[];
  usage: Usage;
  phases: Phase[];
  gates: Gate[];
  verdicts: Verdict[];
  change: Change | null;
}

export interface Question {
  text: string;
  options: string[];
  free_text: boolean;
}

export interface RunSummary {
  key: string;
  title: string;
  created: string;
  /** `running`, `waiting`, `planned`, `interrupted`, or why it finished. */
  state: string;
  question: Question | null;
  done: number;
  total: number;
  usage: Usage;
}

export interface Item extends Summary {
  depends_on: string[];
}

export interface RunPage {
  run: RunSummary;
  live: boolean;
  branch: string | null;
  report: string | null;
  items: Item[];
  phases: Phase[];
}

export interface Overview {
  name: string;
  runs: RunSummary[];
}
