import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { isStale, messageOf } from "../api";
import { submitOnChord } from "../ui/Composer";

const DETAILS = [
  ["labels", "Labels", "With commas"],
  ["parent", "Parent", "A key"],
  ["assignee", "Assignee", ""],
  ["project", "Project", ""],
  ["release", "Release", ""],
] as const;

type Name = "title" | "description" | (typeof DETAILS)[number][0];
export type Values = Partial<Record<Name, string | null>>;

interface Props {
  initial: Values;
  action: string;
  /** Gets only the fields that were changed. `insist` says that a refusal has been seen. */
  save: (fields: object, insist: boolean) => Promise<unknown>;
  onDone: () => void;
  /** The ticket as it is now, for when an edit turns out to be stale. */
  theirs?: VNode;
}

export function TicketForm({ initial, action, save, onDone, theirs }: Props): VNode {
  const [before] = useState(initial);
  const [typed, setTyped] = useState<Values>({});
  const [failure, setFailure] = useState<unknown>();
  const [busy, setBusy] = useState(false);
  const title = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => title.current?.focus(), []);
  const stale = isStale(failure);

  const field = (name: Name): object => ({
    value: typed[name] ?? before[name] ?? "",
    onInput: ({ target }: Event) => {
      setTyped((old) => ({ ...old, [name]: (target as HTMLInputElement).value }));
    },
  });

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    const { labels, ...fields } = typed;
    const relabelled = labels === undefined ? {} : relabel(before.labels, labels);
    await save({ ...fields, ...relabelled }, stale).then(onDone, setFailure);
    setBusy(false);
  }

  return (
    <form class="ticket-form" onSubmit={submit} onKeyDown={submitOnChord}>
      <input ref={title} aria-label="Title" placeholder="Title" required {...field("title")} />
      <textarea aria-label="Card" placeholder="Deliverable: …" rows={8} {...field("description")} />
      <div class="details">
        {DETAILS.map(([name, label, example]) => (
          <label key={name}>
            {label}
            <input placeholder={example} {...field(name)} />
          </label>
        ))}
      </div>
      {stale && (
        <div class="notice" role="alert">
          <strong>Not saved: this ticket changed while you were editing.</strong>
          <p>Your text is still above. The ticket now reads:</p>
          {theirs}
        </div>
      )}
      <div class="inline actions">
        <span class="problem grow" role="alert">
          {failure && !stale ? messageOf(failure) : ""}
        </span>
        <button type="button" onClick={onDone}>
          Cancel
        </button>
        <button type="submit" class="primary" disabled={busy}>
          {stale ? "Save mine anyway" : action}
        </button>
      </div>
    </form>
  );
}

function relabel(before: Values["labels"], after: Values["labels"]): object {
  const split = (text: Values["labels"]): string[] => (text ?? "").split(",").map((l) => l.trim());
  const [old, wanted] = [split(before), split(after)];
  return {
    add_labels: wanted.filter((label) => !old.includes(label)),
    remove_labels: old.filter((label) => !wanted.includes(label)),
  };
}
