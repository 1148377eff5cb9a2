import type { VNode } from "preact";
import { cost, when } from "../format";
import type { Loaded } from "../live";
import type { Overview, RunSummary } from "../model";
import { Empty, Header, Pending } from "../ui/layout";
import { Badge } from "../ui/marks";

export function RunList({ overview: { data, error } }: { overview: Loaded<Overview> }): VNode {
  return (
    <>
      <Header title="Runs" />
      {!data && <Pending error={error} />}
      {data?.runs.length === 0 && (
        <Empty title="No runs yet">
          Start one with <code>deepwork run "your goal"</code>.
        </Empty>
      )}
      {!!data?.runs.length && <div class="list">{data.runs.map(row)}</div>}
    </>
  );
}

function row(run: RunSummary): VNode {
  return (
    <a key={run.key} class="row" href={`#/runs/${run.key}`}>
      <span class="key">{run.key}</span>
      <span class="clip grow">{run.title}</span>
      <Badge state={run.state} />
      <progress class="wide-only" value={run.done} max={run.total || 1} />
      <span class="muted figure">
        {run.done}/{run.total}
      </span>
      <span class="muted figure wide-only">{cost(run.usage)}</span>
      <time class="muted wide-only" dateTime={run.created}>
        {when(run.created)}
      </time>
    </a>
  );
}
