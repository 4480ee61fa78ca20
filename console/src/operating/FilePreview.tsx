import { Download, FileText } from "lucide-react";
import { useState } from "react";
import type { Api } from "../api/client";
import { useRead } from "../api/hooks";
import { Button } from "../ui/Button";
import { Code } from "../ui/display";
import { bytes, download } from "../ui/format";
import { Failure } from "../ui/notices";

function asText(content: ArrayBuffer): string | null {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(content);
  } catch {
    return null;
  }
}

/** Fetched once it is opened. A model or a sender may have written it, so it is only ever text. */
export function FilePreview(props: {
  name: string;
  /** Changes when the content may have. */
  identity: unknown;
  size?: number;
  isOpen?: boolean;
  ask(api: Api): Promise<{ data?: ArrayBuffer }>;
}) {
  const { name, size } = props;
  const [isOpen, setOpen] = useState(props.isOpen ?? false);
  const { data, error, isSuccess } = useRead(
    ["file", name, props.identity],
    async (api) => ({ data: (await props.ask(api)).data ?? new ArrayBuffer(0) }),
    { enabled: isOpen, isImmutable: true },
  );
  const text = data && asText(data);
  return (
    <details className="file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <FileText />
        <span className="mono ellipsis grow">{name}</span>
        {size !== undefined && <small>{bytes(size)}</small>}
      </summary>
      <Failure error={error} />
      {text && <Code value={text} what="the file" />}
      {isSuccess && (
        <Button
          icon={Download}
          tone="quiet"
          onClick={() => download(name.replace(/.*\//, ""), data)}
        >
          Download
        </Button>
      )}
    </details>
  );
}
