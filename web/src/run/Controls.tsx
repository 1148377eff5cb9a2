// Steering a run: answer, replan, stop, resume and finish.

import { GitMerge, MessageCircleQuestionMark, Play, Square } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { request } from "../api";
import { words } from "../format";
import type { Question, RunPage } from "../model";
import { Composer } from "../ui/Composer";
import { Dialog } from "../ui/layout";
import { Markdown } from "../ui/Markdown";
import { complain } from "../ui/toast";

const ENDINGS = [
  ["merge", "Merge", "Merge the branch into your checkout, then remove it."],
  ["pr", "Open a pull request", "Push the branch and open a pull request with gh."],
  ["keep", "Keep", "Leave the branch as it is."],
  ["discard", "Discard", "Delete the branch with all that has landed on it."],
] as const;

type Send = (action: string, body?: object) => Promise<unknown>;

/** A way to post to a run, and whether a post is under way. */
function useSteering(runKey: string): [Send, boolean] {
  const [busy, setBusy] = useState(false);
  const send: Send = (action, body = {}) => {
    setBusy(true);
    return request("POST", `runs/${runKey}/${action}`, body).finally(() => setBusy(false));
  };
  return [send, busy];
}

export function Controls({ page: { run, live, branch } }: { page: RunPage }): VNode {
  const [send, busy] = useSteering(run.key);
  const [dialog, setDialog] = useState<"replan" | "finish">();
  const close = (): void => setDialog(undefined);
  const post = (action: string, body?: object): Promise<void> =>
    send(action, body).then(close, (error) => {
      close();
      complain(error);
    });
  return (
    <>
      <button type="button" onClick={() => setDialog("replan")}>
        Replan
      </button>
      {live && (
        <button type="button" disabled={busy} onClick={() => post("stop")}>
          <Square size={12} /> Stop
        </button>
      )}
      {!live && !run.question && (
        <button type="button" disabled={busy} onClick={() => post("resume")}>
          <Play size={13} /> Resume
        </button>
      )}
      {!live && !run.question && branch && (
        <button type="button" class="primary" disabled={busy} onClick={() => setDialog("finish")}>
          <GitMerge size={14} /> Finish
        </button>
      )}
      {dialog === "replan" && (
        <Dialog title="Change the plan" onClose={close}>
          <Composer
            label="What should be different"
            action="Replan"
            send={(text) => send("replan", { text }).then(close)}
          />
        </Dialog>
      )}
      {dialog === "finish" && (
        <Dialog title={`What becomes of ${branch}?`} onClose={close}>
          <Endings busy={busy} onCancel={close} choose={(choice) => post("finish", { choice })} />
        </Dialog>
      )}
    </>
  );
}

interface EndingsProps {
  busy: boolean;
  choose: (choice: string) => void;
  onCancel: () => void;
}

function Endings({ busy, choose, onCancel }: EndingsProps): VNode {
  const [chosen, setChosen] = useState("keep");
  return (
    <>
      <div class="rows">
        {ENDINGS.map(([choice, name, effect]) => (
          <label key={choice} class="row choice">
            <input
              type="radio"
              name="ending"
              checked={choice === chosen}
              onChange={() => setChosen(choice)}
            />
            <span>
              <strong>{name}</strong>
              <br />
              <span class="muted">{effect}</span>
            </span>
          </label>
        ))}
      </div>
      <div class="inline actions">
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
        <button type="button" class="primary" disabled={busy} onClick={() => choose(chosen)}>
          Confirm
        </button>
      </div>
    </>
  );
}

export function QuestionBox({ runKey, question }: { runKey: string; question: Question }): VNode {
  const [send, busy] = useSteering(runKey);
  // The question goes along, so that a stale page cannot answer a later one.
  const answer = (text: string): Promise<unknown> =>
    send("answer", { question: question.text, text });
  function choose(option: string): void {
    if (option === "discard" && !confirm("Delete the branch with all that has landed on it?"))
      return;
    answer(option).catch(complain);
  }
  return (
    <section class="notice question" aria-label="Question">
      <h2 class="inline">
        <MessageCircleQuestionMark size={16} /> Waiting for your answer
      </h2>
      <Markdown text={question.text} />
      <div class="options">
        {question.options.map((option, index) => (
          <button
            key={option}
            type="button"
            class={index ? "" : "primary"}
            disabled={busy}
            onClick={() => choose(option)}
          >
            {words(option)}
          </button>
        ))}
      </div>
      {question.free_text && (
        <Composer label="Or answer in your own words" action="Send" send={answer} />
      )}
    </section>
  );
}
