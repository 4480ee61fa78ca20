import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useSyncExternalStore } from "react";
import { Message } from "./Message";

interface Toast {
  text: string;
  tone: "good" | "warn" | "bad";
}

let shown: Toast[] = [];
let notify = () => {};

function dismiss(gone: Toast): void {
  shown = shown.filter((each) => each !== gone);
  notify();
}

export function toast(text: string, tone: Toast["tone"] = "good"): void {
  const added = { text, tone };
  shown = [...shown.filter((each) => each.text !== text).slice(-2), added];
  notify();
  setTimeout(() => dismiss(added), tone === "good" ? 5000 : 12_000);
}

function subscribe(listener: () => void) {
  notify = listener;
  return () => {};
}

export function Toasts() {
  return (
    <div className="toasts" aria-live="polite">
      {useSyncExternalStore(subscribe, () => shown).map((each) => (
        <div key={each.text} className="toast" data-tone={each.tone}>
          {each.tone === "good" ? <CircleCheck /> : <CircleAlert />}
          <p>
            <Message text={each.text} />
          </p>
          <button type="button" aria-label="Dismiss" onClick={() => dismiss(each)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
