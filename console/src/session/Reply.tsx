import { SendHorizontal } from "lucide-react";
import { useState } from "react";
import { newKey, useAction } from "../api/hooks";
import { Button } from "../ui/Button";

/** `triggers` are those that the session waits for, if it has named some. */
export function Reply(props: { id: string; isFinished: boolean; triggers: string[] }) {
  const { id, triggers } = props;
  const [draft, setDraft] = useState(() => ({ message: "", key: newKey() }));
  const [chosen, setChosen] = useState("");
  const trigger = triggers.includes(chosen) ? chosen : undefined;
  const isEmpty = !draft.message.trim() && !trigger;
  const send = useAction((api, sent: typeof draft) =>
    api.POST("/sessions/{id}/messages", {
      params: { path: { id }, header: { "idempotency-key": sent.key } },
      body: { message: sent.message, trigger },
    }),
  );
  return (
    <form
      className="reply"
      onSubmit={(event) => {
        event.preventDefault();
        if (isEmpty || send.isPending) return;
        setDraft({ message: "", key: newKey() });
        // With its key, so that sending it again cannot deliver it twice.
        send.mutate(draft, {
          onError: () =>
            setDraft((now) =>
              now.message ? { ...now, message: `${draft.message}\n${now.message}` } : draft,
            ),
        });
      }}
    >
      {triggers.length > 0 && (
        <select
          aria-label="Send as"
          value={trigger ?? ""}
          onChange={(e) => setChosen(e.target.value)}
        >
          <option value="">Message</option>
          {triggers.map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      )}
      <textarea
        rows={1}
        aria-label="Reply"
        placeholder={props.isFinished ? "Write to open another turn" : "Write to the session"}
        value={draft.message}
        onChange={(event) => setDraft({ message: event.target.value, key: newKey() })}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
      <Button
        type="submit"
        icon={SendHorizontal}
        label="Send"
        tone="primary"
        busy={send.isPending}
        disabled={isEmpty}
      />
    </form>
  );
}
