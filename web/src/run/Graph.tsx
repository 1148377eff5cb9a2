import { Graph as Dagre, layout, type Point } from "@dagrejs/dagre";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { RunItem } from "../model";
import { LaneIcon, Progress } from "../ui/marks";

const NODE = { width: 208, height: 58 };

type Edge = [from: string, to: string];

interface Drawing {
  width: number;
  height: number;
  centres: Map<string, Point>;
  paths: string[];
}

export function Graph({ items }: { items: RunItem[] }): VNode {
  const keys = new Set(items.map((item) => item.key));
  const edges = items.flatMap((item) =>
    item.depends_on.filter((key) => keys.has(key)).map((key): Edge => [key, item.key]),
  );
  // Tickets change all the time and their dependencies hardly ever, so only those redo the layout.
  const shape = JSON.stringify(edges);
  const { width, height, centres, paths } = useMemo(() => draw(JSON.parse(shape)), [shape]);

  function node(item: RunItem): VNode | undefined {
    const centre = centres.get(item.key);
    if (!centre) return undefined;
    const style = {
      left: `${centre.x - NODE.width / 2}px`,
      top: `${centre.y - NODE.height / 2}px`,
      width: `${NODE.width}px`,
      height: `${NODE.height}px`,
    };
    return (
      <a key={item.key} class="card node" style={style} href={`#/tickets/${item.key}`}>
        <span class="inline card-top">
          <LaneIcon lane={item.status} />
          <span class="key grow">{item.key}</span>
          <Progress ticket={item} />
        </span>
        <span class="clip">{item.title}</span>
      </a>
    );
  }

  return (
    <div class="panel graph">
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" markerWidth="6" markerHeight="6" refX="5.5" refY="3" orient="auto">
            <path d="M1 .5 5 3 1 5.5" />
          </marker>
          {paths.map((path) => (
            <path key={path} class="edge" d={path} marker-end="url(#arrow)" />
          ))}
        </svg>
        {items.map(node)}
      </div>
    </div>
  );
}

function draw(edges: Edge[]): Drawing {
  const graph = new Dagre().setGraph({ rankdir: "LR", nodesep: 16, ranksep: 56 });
  for (const key of edges.flat()) graph.setNode(key, { ...NODE });
  for (const [from, to] of edges) graph.setEdge(from, to, {});
  layout(graph);
  const centres = new Map<string, Point>(graph.nodes().map((key) => [key, graph.node(key)]));
  const paths = edges.map(([from, to]) => {
    const side = (key: string, sign: number): Point => {
      const { x, y } = graph.node(key);
      return { x: x + (sign * NODE.width) / 2, y };
    };
    // Between neighbouring ranks the layout has only a midpoint, which a curve does without.
    const detours: Point[] = graph.edge(from, to).points.slice(2, -2);
    return curve([side(from, 1), ...detours, side(to, -1)]);
  });
  const { width, height } = graph.graph();
  return { width: Math.max(width, 0) || 0, height: Math.max(height, 0) || 0, centres, paths };
}

/** A path that passes through each point on the level. */
function curve(points: Point[]): string {
  const segment = ({ x, y }: Point, index: number): string => {
    const last = points[index - 1];
    if (!last) return `M${x} ${y}`;
    const middle = (last.x + x) / 2;
    return `C${middle} ${last.y} ${middle} ${y} ${x} ${y}`;
  };
  return points.map(segment).join("");
}
