import { CircleAlert, TriangleAlert } from "lucide-react";
import { href } from "../app/route";
import { count } from "../ui/format";
import { Message } from "../ui/Message";
import type { Fault } from "./hooks";

export function sourceLink({ file, line }: Fault): string {
  return href("files", "", { path: file, line: String(line) });
}

/** A banner that opens into the list. Each problem leads to where it can be mended. */
export function Problems(props: { faults: Fault[]; link?(fault: Fault): string; open?: boolean }) {
  const { faults, link = sourceLink } = props;
  const errors = faults.filter((fault) => fault.severity === "error");
  const warnings = faults.filter((fault) => fault.severity === "warning");
  const [first] = [...errors, ...warnings];
  if (!first) return null;
  const counts = [
    errors.length && count(errors.length, "error"),
    warnings.length && count(warnings.length, "warning"),
  ];
  return (
    <details className="problems" data-tone={errors.length ? "bad" : "warn"} open={props.open}>
      <summary>
        {errors.length ? <CircleAlert /> : <TriangleAlert />}
        <b>{counts.filter(Boolean).join(", ")}</b>
        <span className="ellipsis">
          <Message text={first.message} />
        </span>
      </summary>
      <ul aria-label="Problems">
        {[...errors, ...warnings].map((fault, index) => (
          <li key={index} data-tone={fault.severity === "error" ? "bad" : "warn"}>
            <a href={link(fault)}>
              <code>
                {fault.file}:{fault.line} {fault.keys.join(".")}
              </code>
              <Message text={fault.message} />
              {fault.severity === "warning" && fault.blocks && " Publishing waits for this."}
            </a>
          </li>
        ))}
      </ul>
    </details>
  );
}
