import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { createPortal } from "react-dom";
import { Button } from "./Button";
import { Failure } from "./notices";

interface Props {
  title: string;
  children: ReactNode;
  onClose(): void;
  /** The button that does it. */
  verb?: string;
  onSubmit?(): void;
  progress?: { isPending: boolean; error: Error | null };
  isDangerous?: boolean;
  isWide?: boolean;
  disabled?: boolean;
}

/** Open for as long as it is rendered. */
export function Dialog(props: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing, unlike removing, gives the focus back.
    return () => element?.close();
  }, []);
  return createPortal(
    <dialog
      ref={dialog}
      aria-labelledby={heading}
      data-wide={props.isWide}
      onCancel={props.onClose}
      onKeyDown={(event) => event.key !== "s" && event.stopPropagation()}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          (props.onSubmit ?? props.onClose)();
        }}
      >
        <h2 id={heading}>{props.title}</h2>
        <div className="stack content">
          {props.children}
          <Failure error={props.progress?.error ?? null} />
        </div>
        <footer>
          {props.verb && <Button onClick={props.onClose}>Cancel</Button>}
          <Button
            type="submit"
            tone={props.isDangerous ? "bad" : "primary"}
            busy={props.progress?.isPending}
            disabled={props.disabled}
          >
            {props.verb ?? "Done"}
          </Button>
        </footer>
        <Button className="close" icon={X} label="Close" tone="quiet" onClick={props.onClose} />
      </form>
    </dialog>,
    document.body,
  );
}
