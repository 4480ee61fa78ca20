import { X } from "lucide-react";
import {
  type ComponentProps,
  cloneElement,
  createContext,
  type ReactElement,
  type ReactNode,
  use,
  useEffect,
  useId,
  useState,
} from "react";
import { Message } from "./Message";

export interface Remark {
  severity: "error" | "warning";
  message: string;
}

export function Remarks({ remarks, id }: { remarks: Remark[]; id?: string }) {
  if (remarks.length === 0) return null;
  return (
    <ul className="remarks" id={id}>
      {remarks.map(({ severity, message }, index) => (
        <li key={index} data-tone={severity === "error" ? "bad" : "warn"}>
          <Message text={message} />
        </li>
      ))}
    </ul>
  );
}

/** A label, one control, and what there is to say about its value. */
export function Field(props: {
  label: string;
  hint?: ReactNode;
  remarks?: Remark[];
  children: ReactElement<ComponentProps<"input">>;
}) {
  const { label, hint, remarks = [], children } = props;
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {cloneElement(children, {
        id,
        "aria-describedby": `${id}-remarks ${id}-hint`,
        "aria-invalid": remarks.some((remark) => remark.severity === "error"),
      })}
      <Remarks remarks={remarks} id={`${id}-remarks`} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** Is told when a field holds text that it has not given yet. */
export const TypingContext = createContext<(() => () => void) | null>(null);

/** For a value whose halves mean nothing: it is given on Enter, or when the focus leaves. */
export function SettledInput({
  value,
  onSettle,
  ...rest
}: { value: string; onSettle(value: string): void } & ComponentProps<"input">) {
  const [typed, setTyped] = useState<string | null>(null);
  const onTyping = use(TypingContext);
  const isTyping = typed !== null && typed !== value;
  useEffect(() => (isTyping ? onTyping?.() : undefined), [isTyping, onTyping]);
  function settle() {
    if (typed !== null && typed.trim() !== value) onSettle(typed.trim());
    setTyped(null);
  }
  return (
    <input
      spellCheck={false}
      {...rest}
      value={typed ?? value}
      onChange={(event) => setTyped(event.target.value)}
      onBlur={settle}
      onKeyDown={(event) => {
        const isSave = event.key === "s" && (event.metaKey || event.ctrlKey);
        if (event.key === "Enter" || isSave) settle();
        if (event.key === "Enter") event.preventDefault();
        if (event.key === "Escape") setTyped(null);
      }}
    />
  );
}

export function Tags({
  values,
  onValues,
  ...rest
}: { values: string[]; onValues(values: string[]): void } & ComponentProps<"input">) {
  return (
    <div className="tags">
      {values.map((value, index) => (
        <span key={index} className="tag">
          <span>{value}</span>
          <button
            type="button"
            aria-label={`Remove ${value}`}
            onClick={() => onValues(values.toSpliced(index, 1))}
          >
            <X />
          </button>
        </span>
      ))}
      <SettledInput
        {...rest}
        value=""
        onSettle={(value) => values.includes(value) || onValues([...values, value])}
      />
    </div>
  );
}

export function Checkbox({ children, ...rest }: ComponentProps<"input">) {
  return (
    <label className="checkbox">
      <input type="checkbox" {...rest} />
      <span>{children}</span>
    </label>
  );
}

export function Segments<Value extends string>(props: {
  label: string;
  value: Value;
  options: Record<Value, ReactNode>;
  /** Why each of these cannot be chosen. */
  barred?: Partial<Record<Value, string>>;
  onChange(value: Value): void;
}) {
  const name = useId();
  return (
    <div className="segments" role="radiogroup" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((value) => (
        <label key={value} title={props.barred?.[value]}>
          <input
            type="radio"
            name={name}
            disabled={props.barred?.[value] !== undefined}
            checked={value === props.value}
            onChange={() => props.onChange(value)}
          />
          {props.options[value]}
        </label>
      ))}
    </div>
  );
}
