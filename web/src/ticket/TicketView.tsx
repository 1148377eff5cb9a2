import { Pencil, Trash, Undo2 } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { patch, request } from "../api";
import { cost, tokens, when } from "../format";
import { LANE_NAMES, LANES, RUN_LABEL } from "../lanes";
import { useData } from "../live";
import type { Comment, TicketPage } from "../model";
import { Composer } from "../ui/Composer";
import { Header, Pending, Section } from "../ui/layout";
import { Markdown } from "../ui/Markdown";
import { Labels, LaneIcon, ownLabels, Progress, TicketRows } from "../ui/marks";
import { complain } from "../ui/toast";
import { Attempts } from "./Attempts";
import { CardText } from "./CardText";
import { Diff } from "./Diff";
import { TicketForm } from "./TicketForm";

export function TicketView({ ticketKey }: { ticketKey: string }): VNode {
  const { data: page, error } = useData<TicketPage>(`tickets/${ticketKey}`);
  const [editing, setEditing] = useState(false);
  const ticket = page?.ticket;
  return (
    <>
      <Header title={ticket?.key ?? ticketKey} up={["Board", "#/board"]}>
        {ticket?.labels.includes(RUN_LABEL) && (
          <a class="button" href={`#/runs/${ticket.key}`}>
            Open run
          </a>
        )}
        {ticket && (
          <>
            <button type="button" disabled={editing} onClick={() => setEditing(true)}>
              <Pencil size={14} /> Edit
            </button>
            <button
              type="button"
              onClick={() => patch(ticket, { deleted: !ticket.deleted }).catch(complain)}
            >
              {ticket.deleted ? <Undo2 size={14} /> : <Trash size={14} />}
              {ticket.deleted ? "Restore" : "Delete"}
            </button>
          </>
        )}
      </Header>
      {ticket?.deleted && (
        <p class="inline banner warn">This ticket is deleted. Runs pass over it.</p>
      )}
      {page ? (
        <div class="page with-aside">
          <div class="lead">
            {editing ? (
              <Editor page={page} onDone={() => setEditing(false)} />
            ) : (
              <>
                <h1>{page.ticket.title}</h1>
                <CardText text={page.ticket.description} />
              </>
            )}
          </div>
          <Properties page={page} />
          <History page={page} />
        </div>
      ) : (
        <Pending error={error} />
      )}
    </>
  );
}

function Editor({ page, onDone }: { page: TicketPage; onDone: () => void }): VNode {
  const { ticket } = page;
  const [opened] = useState(ticket);
  return (
    <TicketForm
      initial={{ ...ticket, labels: ownLabels(page.summary).join(", ") }}
      action="Save"
      save={(fields, insist) => patch(insist ? ticket : opened, fields)}
      onDone={onDone}
      theirs={<pre>{`${ticket.title}\n\n${ticket.description}`}</pre>}
    />
  );
}

function Properties({ page: { ticket, summary, usage, phases } }: { page: TicketPage }): VNode {
  const status = (
    <label class="inline status">
      <LaneIcon lane={ticket.status} />
      <select
        aria-label="Status"
        value={ticket.status}
        onChange={({ currentTarget: select }) => {
          patch(ticket, { status: select.value }).catch(complain);
          // It changes when the server says so.
          select.value = ticket.status;
        }}
      >
        {LANES.map((lane) => (
          <option key={lane} value={lane}>
            {LANE_NAMES[lane]}
          </option>
        ))}
      </select>
    </label>
  );
  const property = (name: string, value: ComponentChildren): ComponentChildren =>
    value && (
      <div>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    );
  const { parent } = ticket;
  return (
    <dl class="aside">
      {property("Status", status)}
      {property(summary.activity ? "Now" : "Outcome", Progress({ ticket: summary }))}
      {property("Labels", ownLabels(summary).length > 0 && <Labels ticket={summary} />)}
      {property("Parent", parent && <a href={`#/tickets/${parent}`}>{parent}</a>)}
      {property("Assignee", ticket.assignee)}
      {property("Project", ticket.project)}
      {property("Release", ticket.release)}
      {property("Cost", phases.length > 0 && `${cost(usage)} · ${tokens(usage)} tokens`)}
      {property("Added", when(ticket.created))}
    </dl>
  );
}

function History({ page }: { page: TicketPage }): VNode {
  const { ticket, subtasks, change } = page;
  return (
    <div class="rest">
      {subtasks.length > 0 && (
        <Section title="Subtasks">
          <TicketRows tickets={subtasks} />
        </Section>
      )}
      <Attempts page={page} />
      {change && (
        <Section title="Changes">
          <Diff key={change.commit} ticketKey={ticket.key} />
        </Section>
      )}
      <Section title="Comments">
        {ticket.comments.map(comment)}
        <Composer
          label="Leave a comment"
          action="Comment"
          send={(body) => request("POST", `tickets/${ticket.key}/comments`, { body })}
        />
      </Section>
    </div>
  );
}

function comment({ id, author, body, automatic, created }: Comment): VNode {
  return (
    <article key={id} class="comment">
      <header class="inline">
        <strong class="clip">{author}</strong>
        {automatic && <span class="chip">automatic</span>}
        <time class="muted" dateTime={created}>
          {when(created)}
        </time>
      </header>
      <Markdown text={body} />
    </article>
  );
}
