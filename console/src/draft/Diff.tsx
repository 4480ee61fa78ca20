import { structuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";
import { Badge } from "../ui/display";
import { inOrder } from "../ui/format";

const LINES = 2000;
const KINDS: Record<string, string> = { "+": "added", "-": "removed" };

/** Null for a file that is not text. */
export function decoded(base64?: string): string | null | undefined {
  if (base64 === undefined) return undefined;
  const bytes = Uint8Array.from(atob(base64), (each) => each.charCodeAt(0));
  const encoding = { 255: "utf-16le", 254: "utf-16be" }[bytes[0] ?? 0] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    return null;
  }
}

/** Each side is a file's text, or undefined where there is no such file. */
export function Diff(props: {
  path: string;
  before?: string | null;
  after?: string | null;
  children?: ReactNode;
}) {
  const { path, before, after } = props;
  const rows = useMemo(() => {
    const [old, now] = [before, after].map((text) => (text === undefined ? "" : text)) as [
      string | null,
      string | null,
    ];
    if (old === null || now === null) return "This file is not text.";
    if (old === now) return old ? "Only its encoding or its line ends differ." : "It is empty.";
    const patch = structuredPatch(path, path, old, now, "", "", { context: 3, timeout: 500 });
    if (!patch) return "It has changed too much to compare.";
    return patch.hunks.flatMap(({ oldStart, newStart, lines }) =>
      lines
        .filter((line) => !line.startsWith("\\"))
        .map((line, index) => ({
          line,
          opensHunk: index === 0,
          old: line.startsWith("+") ? "" : oldStart++,
          now: line.startsWith("-") ? "" : newStart++,
        })),
    );
  }, [path, before, after]);

  return (
    <section className="card diff" aria-label={path}>
      <header>
        <h3 className="mono ellipsis">{path}</h3>
        <Badge
          status={before === undefined ? "added" : after === undefined ? "removed" : "changed"}
        />
        <span className="grow" />
        {props.children}
      </header>
      {typeof rows === "string" ? (
        <p className="faint">{rows}</p>
      ) : (
        <table>
          <tbody>
            {rows.slice(0, LINES).map(({ line, opensHunk, old, now }, index) => (
              <tr key={index} data-kind={KINDS[line.charAt(0)]} data-gap={opensHunk && index > 0}>
                <td>{old}</td>
                <td>{now}</td>
                <td>{inOrder(line)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {typeof rows !== "string" && rows.length > LINES && (
        <p className="faint">And {rows.length - LINES} more lines.</p>
      )}
    </section>
  );
}
