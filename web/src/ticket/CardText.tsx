import type { VNode } from "preact";
import { Markdown } from "../ui/Markdown";
import { plain } from "../ui/plain";

const FIELD =
  /^[-* \t]*(depends on|kind|deliverable|files|folder|test first|run|implement|acceptance(?: criteria)?|verify|commit|out of scope|drops|result schema)\**:\**[ \t]*/gim;

/** A card's fields hold globs and commands, so only the text ahead of them is Markdown. */
export function CardText({ text }: { text: string }): VNode {
  if (!text.trim()) return <p class="muted">This ticket has no card yet.</p>;
  const [opening = "", ...parts] = text.split(FIELD);
  const fields = parts.map((part, index) =>
    index % 2 ? <dd key={part}>{plain(part.trim())}</dd> : <dt key={part}>{part}</dt>,
  );
  return (
    <>
      {opening.trim() && <Markdown text={opening} />}
      {fields.length > 0 && <dl class="fields">{fields}</dl>}
    </>
  );
}
