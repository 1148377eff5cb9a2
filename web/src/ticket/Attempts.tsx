// What was tried, and the evidence on which it was accepted or rejected.

import {
  Bot,
  FileCode,
  Scale,
  ShieldAlert,
  ShieldCheck,
  ShieldMinus,
  ShieldX,
} from "lucide-preact";
import type { VNode } from "preact";
import { cost, duration, span, words } from "../format";
import { useNow } from "../live";
import type { GateEvidence, Phase, TicketPage, VerdictEvidence } from "../model";
import { Fold, Section } from "../ui/layout";
import { Badge } from "../ui/marks";
import { plain } from "../ui/plain";
import { Transcript } from "./Transcript";

type Step = Phase | GateEvidence | VerdictEvidence;

const SHIELDS = {
  held: ShieldCheck,
  breached: ShieldX,
  does_not_apply: ShieldMinus,
  could_not_run: ShieldAlert,
};

export function Attempts({ page }: { page: TicketPage }): VNode | null {
  const steps: Step[] = [...page.phases, ...page.gates, ...page.verdicts];
  if (!steps.length) return null;
  steps.sort((one, other) => one.id - other.id);
  const attempts = Map.groupBy(steps, (step) => `Round ${step.round}, attempt ${step.attempt}`);
  return (
    <Section title="Attempts">
      {[...attempts].map(([name, steps]) => (
        <div key={name} class="rows attempt">
          <h3 class="row">
            <span class="grow">{name}</span>
            {rejection(steps)}
          </h3>
          {steps.map((step) => (
            <StepRow key={step.id} step={step} ticketKey={page.ticket.key} />
          ))}
        </div>
      ))}
    </Section>
  );
}

function rejection(steps: Step[]): VNode | undefined {
  const gate = steps.find((step): step is GateEvidence => "gate" in step && !step.passed);
  return gate && <Badge state="rejected" text={`Stopped by ${words(gate.gate)}`} />;
}

function StepRow({ step, ticketKey }: { step: Step; ticketKey: string }): VNode {
  if ("gate" in step) return <GateRow gate={step} />;
  if ("verdict" in step) return <VerdictRow {...step} />;
  return <PhaseRow phase={step} ticketKey={ticketKey} />;
}

function PhaseRow({ phase, ticketKey }: { phase: Phase; ticketKey: string }): VNode {
  const [start, end] = span(phase, useNow(phase.running));
  const facts = [duration(end - start), phase.usage?.usd ? cost(phase.usage) : ""];
  const summary = (
    <>
      <Bot size={15} />
      <strong>{words(phase.name)}</strong>
      <span class="muted clip grow">{phase.failure ?? "Agent transcript"}</span>
      {(phase.ended || phase.running) && (
        <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
      )}
      {phase.running && <Badge state="running" />}
      {phase.failure && <Badge state="failed" />}
      {!phase.running && !phase.ended && <Badge state="interrupted" />}
    </>
  );
  return (
    <Fold summary={summary} open={phase.running}>
      <Transcript path={`tickets/${ticketKey}/transcripts/${phase.id}`} growing={phase.running} />
    </Fold>
  );
}

function GateRow({ gate }: { gate: GateEvidence }): VNode {
  const Shield = SHIELDS[gate.result];
  const summary = (
    <>
      <Shield size={15} />
      <strong>{words(gate.gate)} gate</strong>
      <span class="muted clip grow gist">{plain(gate.summary)}</span>
      <Badge state={gate.result} />
    </>
  );
  return (
    <Fold summary={summary} open={!gate.passed}>
      <div class="evidence">
        <p class="verbatim">{plain(gate.summary)}</p>
        {gate.files.map((file) => (
          <code key={file} class="file">
            <FileCode size={13} /> {file}
          </code>
        ))}
      </div>
      {gate.output && <pre class="output verbatim">{gate.output}</pre>}
    </Fold>
  );
}

function VerdictRow({ mode, verdict, reasons, checks }: VerdictEvidence): VNode {
  const summary = (
    <>
      <Scale size={15} />
      <strong>{words(mode)} verdict</strong>
      <span class="muted clip grow gist">{plain(reasons[0] ?? "")}</span>
      <Badge state={verdict} />
    </>
  );
  return (
    <Fold summary={summary} open={verdict !== "pass"}>
      <p class="evidence verbatim">{reasons.join("\n\n") || "No reasons were given."}</p>
      {checks !== null && <pre class="output verbatim">{JSON.stringify(checks, null, 2)}</pre>}
    </Fold>
  );
}
