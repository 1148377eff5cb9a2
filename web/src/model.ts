// What the routes of host/src/web send.
// Generated from deepwork's schemas. Do not edit.

/** A ticket without its card. */
export interface TicketSummary {
  /** A ticket's key, such as `KAN-7`. It is read in any letter case. */
  key: string;
  title: string;
  status: "backlog" | "todo" | "in_progress" | "done" | "canceled";
  labels: string[];
  outcome: string | null;
  /** A ticket's key, such as `KAN-7`. It is read in any letter case. */
  parent: string | null;
  revision: number;
  /** The phase or gate that it is in. */
  activity: string | null;
}

export interface Column {
  lane: "backlog" | "todo" | "in_progress" | "done" | "canceled";
  total: number;
  tickets: TicketSummary[];
}

/** A remark on a ticket. */
export interface Comment {
  /** Grows with each comment on the board. */
  id: number;
  /** A person's name, or `deepwork-<role>`. */
  author: string;
  /** Markdown. */
  body: string;
  /** Whether a component wrote it. */
  automatic: boolean;
  /** When it was written. */
  created: string;
}

/** A ticket with its comments. */
export interface Thread {
  /** Its name on the board. */
  key: string;
  /** Its `id` in the plan, if it came from one. */
  item: string | null;
  /** One line. */
  title: string;
  /** The card. */
  description: string;
  /** Its column. */
  status: "backlog" | "todo" | "in_progress" | "done" | "canceled";
  /** Its labels, the outcome among them. */
  labels: string[];
  /** Who works on it. */
  assignee: string | null;
  /** The ticket that it is a subtask of. */
  parent: string | null;
  /** The project that it is filed under. */
  project: string | null;
  /** The release that it is filed under. */
  release: string | null;
  /** Its place in the board's order; lower comes first. */
  position: number;
  /** Deleting is soft. */
  deleted: boolean;
  /** Counts changes to its fields, so that a stale edit can be refused. */
  revision: number;
  /** When it was added. */
  created: string;
  /** When its fields last changed. */
  updated: string;
  /** Oldest first. */
  comments: Comment[];
}

/** What agents have spent. */
export interface Usage {
  /** Tokens sent to models. */
  input_tokens: number;
  /** Those of the `input_tokens` that came from a provider's cache. */
  cached_tokens: number;
  /** Tokens that models wrote. */
  output_tokens: number;
  /** The price of the calls that have one, in US dollars. */
  usd: number;
  /** False if any call had no price, so that `usd` is only a lower bound. */
  complete: boolean;
}

/** One call of an agent. */
export interface Phase {
  id: number;
  /** A ticket's key, such as `KAN-7`. It is read in any letter case. */
  ticket: string | null;
  started: string;
  ended: string | null;
  running: boolean;
  name: string;
  round: number;
  attempt: number;
  failure: string | null;
  usage: Usage | null;
}

/** What came of a gate. */
export type GateResult =
  /** It saw what it asks for. */
  | "held"
  /** It saw the opposite, so the work does not land. */
  | "breached"
  /** It asks nothing of this work, as Red asks nothing of a chore. */
  | "does_not_apply"
  /** It has seen nothing, so the work does not land. */
  | "could_not_run";

export interface GateEvidence {
  /** Its event, by which the page puts it among the phases. */
  id: number;
  gate: string;
  round: number;
  attempt: number;
  /** Whether the work could go on. */
  passed: boolean;
  /** Where the evidence has none, `passed` implies it. */
  result: GateResult;
  summary: string;
  output: string;
  files: string[];
}

export interface VerdictEvidence {
  /** Its event, by which the page puts it among the phases. */
  id: number;
  mode: string;
  round: number;
  attempt: number;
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
  ticket: Thread;
  summary: TicketSummary;
  subtasks: TicketSummary[];
  usage: Usage;
  phases: Phase[];
  gates: GateEvidence[];
  verdicts: VerdictEvidence[];
  change: Change | null;
}

export interface TranscriptTail {
  text: string;
  /** How many bytes come before `text`. */
  skipped: number;
}

/** Why a run ended. */
export type Stop =
  /** Every ticket is done. */
  | "done"
  /** The queue is empty, and a ticket is parked. */
  | "dry"
  /** A round finished nothing and created nothing. */
  | "stalled"
  /** The last round is used. */
  | "out_of_rounds"
  /** The budget is spent. */
  | "over_budget"
  /** Nothing can go on until a person acts. */
  | "blocked"
  /** The user stopped it. */
  | "aborted"
  /** Its tickets are filed, and no more was wanted. */
  | "planned"
  /** It has a question for the user. */
  | "waiting"
  | (string & {});

/** Where a run is in its life. */
export type State =
  /** A process owns it and is at work. */
  | "running"
  /** It has a question, whether or not a process is still there. */
  | "waiting"
  /** Its tickets are filed, and `resume` starts them. */
  | "planned"
  /** It has ended with a report. */
  | "finished"
  /** Its owner is gone and left no report. */
  | "interrupted";

/** Why a run stopped if it has finished, and otherwise where it is. */
export type StopOrState =
  | Stop
  | State;

/** Something that a run asks the user. */
export interface Question {
  /** Markdown. */
  text: string;
  /** The answers on offer, the recommended one first. */
  options: string[];
  /** Whether any other text is an answer too. */
  free_text: boolean;
}

export interface RunSummary {
  /** A ticket's key, such as `KAN-7`. It is read in any letter case. */
  key: string;
  title: string;
  created: string;
  state: StopOrState;
  question: Question | null;
  done: number;
  total: number;
  usage: Usage;
}

export interface Overview {
  name: string;
  /** Newest first. */
  runs: RunSummary[];
}

/** A ticket without its card. */
export interface RunItem {
  /** A ticket's key, such as `KAN-7`. It is read in any letter case. */
  key: string;
  title: string;
  status: "backlog" | "todo" | "in_progress" | "done" | "canceled";
  labels: string[];
  outcome: string | null;
  /** A ticket's key, such as `KAN-7`. It is read in any letter case. */
  parent: string | null;
  revision: number;
  /** The phase or gate that it is in. */
  activity: string | null;
  depends_on: string[];
}

export interface RunPage {
  run: RunSummary;
  live: boolean;
  branch: string | null;
  report: string | null;
  items: RunItem[];
  phases: Phase[];
}
