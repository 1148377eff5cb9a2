import type { TicketSummary } from "./model";

// A cookie would also go to every other server on this host, so the token stays in the address.
export const token = new URLSearchParams(location.search).get("token") ?? "";

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export async function request<T>(method: string, path: string, body?: object): Promise<T> {
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new ApiError("the server does not answer; is `deepwork serve` still running?", 0);
  });
  if (!response.ok) throw new ApiError(await response.text(), response.status);
  return response.json();
}

export const isStale = (error: unknown): boolean =>
  error instanceof ApiError && error.status === 409;

export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.charAt(0).toUpperCase() + message.slice(1);
}

/** Changes a ticket, unless someone else has since `ticket` was read. */
export function patch(
  ticket: Pick<TicketSummary, "key" | "revision">,
  fields: object,
): Promise<TicketSummary> {
  return request("PATCH", `tickets/${ticket.key}`, { ...fields, revision: ticket.revision });
}
