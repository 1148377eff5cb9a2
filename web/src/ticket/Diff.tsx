import type { RootContent } from "hast";
import go from "highlight.js/lib/languages/go";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import typescript from "highlight.js/lib/languages/typescript";
import { createLowlight } from "lowlight";
import parseDiff from "parse-diff";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { useData } from "../live";
import { Fold, Pending } from "../ui/layout";

const lowlight = createLowlight({ go, python, rust, typescript });
lowlight.registerAlias({ typescript: ["js", "jsx", "mjs", "cjs"] });

/** Files stay folded once this many lines come before their end. */
const OPEN_LINES = 600;
/** Longer lines are generated code, which is slow to colour. */
const COLOURED_LENGTH = 500;

export function Diff({ ticketKey }: { ticketKey: string }): VNode {
  const { data, error } = useData<string>(`tickets/${ticketKey}/diff`, false);
  const files = useMemo(() => parseDiff(data), [data]);
  if (data === undefined) return <Pending error={error} />;
  if (!files.length) return <p class="muted">No file differs.</p>;
  let lines = 0;
  return (
    <div class="rows">
      {files.map((file) => {
        const path = (file.deleted ? file.from : file.to) ?? "";
        lines += file.additions + file.deletions;
        const summary = (
          <>
            <span class="path clip grow">{path}</span>
            <span class="added">+{file.additions}</span>
            <span class="removed">−{file.deletions}</span>
          </>
        );
        return (
          <Fold key={path} summary={summary} open={lines < OPEN_LINES}>
            <Hunks file={file} language={path.split(".").at(-1) ?? ""} />
          </Fold>
        );
      })}
    </div>
  );
}

function Hunks({ file, language }: { file: parseDiff.File; language: string }): VNode {
  const rows = useMemo(() => {
    return file.chunks.flatMap((chunk) => [
      row("hunk", "", "", chunk.content),
      ...chunk.changes.map((change) => line(change, language)),
    ]);
  }, [file, language]);
  if (!rows.length) return <p class="evidence muted">No lines of text differ.</p>;
  return (
    <div class="diff">
      <table>
        <tbody>{rows}</tbody>
      </table>
    </div>
  );
}

function line(change: parseDiff.Change, language: string): VNode {
  if (change.content.startsWith("\\")) return row("hunk", "", "", change.content);
  const code = colour(change.content.slice(1), language);
  if (change.type === "normal") return row("same", change.ln1, change.ln2, code);
  return change.type === "add" ? row("add", "", change.ln, code) : row("del", change.ln, "", code);
}

function row(kind: string, old: ComponentChild, now: ComponentChild, code: ComponentChild): VNode {
  return (
    <tr class={kind}>
      <td class="number">{old}</td>
      <td class="number">{now}</td>
      <td class="code">{code}</td>
    </tr>
  );
}

function colour(code: string, language: string): ComponentChild {
  if (code.length > COLOURED_LENGTH || !lowlight.registered(language)) return code;
  return lowlight.highlight(language, code).children.map(element);
}

function element(node: RootContent): ComponentChild {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  const names = [node.properties.className].flat().join(" ");
  return h("span", { class: names }, node.children.map(element));
}
