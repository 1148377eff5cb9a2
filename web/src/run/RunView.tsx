import { GitBranch } from "lucide-preact";
import type { VNode } from "preact";
import { cost, tokens, when } from "../format";
import { useData } from "../live";
import type { RunPage } from "../model";
import { Header, Pending, Section } from "../ui/layout";
import { Markdown } from "../ui/Markdown";
import { Badge, TicketRows } from "../ui/marks";
import { Controls, QuestionBox } from "./Controls";
import { Graph } from "./Graph";
import { Timeline } from "./Timeline";

export function RunView({ runKey }: { runKey: string }): VNode {
  const { data: page, error } = useData<RunPage>(`runs/${runKey}`);
  return (
    <>
      <Header title={page?.run.key ?? runKey} up={["Runs", "#/runs"]}>
        {page && <Controls page={page} />}
      </Header>
      {page ? <Body page={page} /> : <Pending error={error} />}
    </>
  );
}

function Body({ page }: { page: RunPage }): VNode {
  const { run, branch, items, phases, report } = page;
  return (
    <div class="page">
      <h1>{run.title}</h1>
      <p class="inline byline">
        <Badge state={run.state} />
        {branch && (
          <code class="file">
            <GitBranch size={13} /> {branch}
          </code>
        )}
        <span class="muted">{when(run.created)}</span>
        <a href={`#/board/${run.key}`}>Board</a>
        <a href={`#/tickets/${run.key}`}>Design and comments</a>
      </p>
      {run.question && <QuestionBox runKey={run.key} question={run.question} />}
      <dl class="figures">
        {figure("Tickets done", `${run.done} of ${run.total}`)}
        {figure("Agent phases", String(phases.length))}
        {figure("Tokens", tokens(run.usage))}
        {figure("Cost", cost(run.usage))}
      </dl>
      {items.some((item) => item.depends_on.length) && (
        <Section title="Dependencies">
          <Graph items={items} />
        </Section>
      )}
      <Section title="Tickets">
        {items.length ? <TicketRows tickets={items} /> : <p class="muted">None are planned yet.</p>}
      </Section>
      {phases.length > 0 && (
        <Section title="Timeline">
          <Timeline runKey={run.key} phases={phases} />
        </Section>
      )}
      {report && (
        <Section title="Report">
          <div class="panel">
            <Markdown text={report} />
          </div>
        </Section>
      )}
    </div>
  );
}

function figure(name: string, value: string): VNode {
  return (
    <div class="panel">
      <dt>{name}</dt>
      <dd>{value}</dd>
    </div>
  );
}
