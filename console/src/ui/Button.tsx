import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { toast } from "./toasts";

interface Props extends ComponentProps<"button"> {
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  tone?: "primary" | "quiet" | "good" | "bad";
  busy?: boolean;
}

export function Button({ icon, label, tone, busy, children, className, ...rest }: Props) {
  const Icon = busy ? LoaderCircle : icon;
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      aria-busy={busy}
      {...rest}
      className={["button", tone, children ? "" : "icon", className].filter(Boolean).join(" ")}
      disabled={busy || rest.disabled}
    >
      {Icon && <Icon className={busy ? "spinning" : undefined} />}
      {children}
    </button>
  );
}

export function CopyButton({ text, what }: { text: string; what: string }) {
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      toast("the browser allows copying only over https", "bad");
    }
  }
  return (
    <Button
      icon={isCopied ? Check : Copy}
      label={`Copy ${what}`}
      tone="quiet"
      onClick={copy}
      onBlur={() => setCopied(false)}
    />
  );
}
