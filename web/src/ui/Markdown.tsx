// Markdown as elements. No text ever becomes HTML: tags show as typed, and images as links.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { linkKeys } from "./plain";

/** Longer text is shown as it is, since parsing it could hold up the page. */
const PARSE_LIMIT = 100_000;

export function Markdown({ text }: { text: string }): VNode {
  const content = useMemo(() => parse(text) ?? <p class="verbatim">{text}</p>, [text]);
  return <div class="prose">{content}</div>;
}

function parse(text: string): ComponentChild[] | undefined {
  if (text.length > PARSE_LIMIT) return undefined;
  try {
    return all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // Thousands of nested quotes overflow the stack.
    return undefined;
  }
}

const all = (tokens: Token[] = []): ComponentChild[] =>
  tokens.map((token) => one(token as MarkedToken));

function one(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "space":
      return null;
    case "text":
      return token.tokens ? all(token.tokens) : linkKeys(token.text);
    case "escape":
      return token.text;
    case "br":
    case "hr":
      return h(token.type, null);
    case "strong":
      // `__init__.py` is a file name far more often than it is emphasis.
      return token.raw.startsWith("__") ? token.raw : <strong>{all(token.tokens)}</strong>;
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, all(token.tokens));
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(token.depth < 3 ? "h3" : "h4", null, all(token.tokens));
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <pre>{token.text}</pre>;
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{all(token.items)}</ol>
      ) : (
        <ul>{all(token.items)}</ul>
      );
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "table":
      return table(token);
    case "link":
    case "image":
      return link(token);
    default:
      return <span class="verbatim">{token.raw}</span>;
  }
}

function link(token: Tokens.Link | Tokens.Image): ComponentChild {
  if (!/^https?:\/\//i.test(token.href)) return token.raw;
  return (
    <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
      {token.text || token.href}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): VNode {
  const row = (cells: Tokens.TableCell[]): VNode => (
    <tr>{cells.map((cell) => h(cell.header ? "th" : "td", null, all(cell.tokens)))}</tr>
  );
  return (
    <table>
      <thead>{row(header)}</thead>
      <tbody>{rows.map(row)}</tbody>
    </table>
  );
}
