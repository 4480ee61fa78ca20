import { useState } from "react";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Checkbox } from "../ui/fields";

export interface Item {
  id: string;
  name: string;
  description?: string | null;
  tag?: string;
  disabled?: boolean;
}

export interface Collection {
  name: string;
  items: Item[];
  note?: string;
}

/** Collections on the left, and the chosen one's items on the right. A search spans them all. */
export function Picker(props: {
  title: string;
  collections: Collection[];
  chosen: string[];
  /** Whether a name that no collection has can be typed. */
  isOpenEnded?: boolean;
  onPick(added: string[], removed: string[]): void;
  onClose(): void;
}) {
  const [chosen, setChosen] = useState(new Set(props.chosen));
  const [typed, setTyped] = useState<string[]>([]);
  const [shown, setShown] = useState<string>();
  const [search, setSearch] = useState("");

  const known = new Set(props.collections.flatMap(({ items }) => items.map((item) => item.id)));
  const unknown = [...new Set([...props.chosen, ...typed])].filter((id) => !known.has(id));
  const others = { name: "Others", items: unknown.map((id) => ({ id, name: id })) };
  const collections: Collection[] = [...props.collections, ...(unknown.length ? [others] : [])];
  const sought = search.trim();
  const current = sought
    ? undefined
    : (collections.find(({ name }) => name === shown) ?? collections[0]);
  const items =
    current?.items ??
    collections
      .flatMap(({ name, items }) => items.map((item): Item => ({ ...item, tag: name })))
      .filter((item) =>
        `${item.name} ${item.description ?? ""}`.toLowerCase().includes(sought.toLowerCase()),
      );

  function toggle(id: string) {
    const next = new Set(chosen);
    if (!next.delete(id)) next.add(id);
    setChosen(next);
  }

  return (
    <Dialog
      title={props.title}
      verb="Apply"
      isWide
      onClose={props.onClose}
      onSubmit={() => {
        const added = [...chosen].filter((id) => !props.chosen.includes(id));
        props.onPick(
          added,
          props.chosen.filter((id) => !chosen.has(id)),
        );
        props.onClose();
      }}
    >
      <input
        type="search"
        aria-label="Search"
        placeholder="Search"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
      />
      <div className="picker">
        <nav aria-label="Collections">
          {collections.map((each) => {
            const count = each.items.filter((item) => chosen.has(item.id)).length;
            return (
              <button
                key={each.name}
                type="button"
                aria-current={each === current}
                onClick={() => {
                  setShown(each.name);
                  setSearch("");
                }}
              >
                <span className="ellipsis grow">{each.name}</span>
                {count > 0 && <b className="count">{count}</b>}
              </button>
            );
          })}
        </nav>
        <div>
          {current?.note && <p className="faint">{current.note}</p>}
          {items.map(({ id, name, description, tag, disabled }) => (
            <Checkbox
              key={id}
              checked={chosen.has(id)}
              disabled={disabled}
              onChange={() => toggle(id)}
            >
              <b>{name}</b> {tag && <span className="tag">{tag}</span>}
              {description && <small>{description}</small>}
            </Checkbox>
          ))}
          {items.length === 0 && !current?.note && <p className="faint">Nothing here.</p>}
          {props.isOpenEnded && /^\S+$/.test(sought) && !items.some(({ id }) => id === sought) && (
            <Button
              onClick={() => {
                setTyped([...typed, sought]);
                setChosen(new Set([...chosen, sought]));
              }}
            >
              Add {sought} by name
            </Button>
          )}
        </div>
      </div>
    </Dialog>
  );
}
