const RELATIVE = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function relative(instant: string, now: number): string {
  const span = Date.parse(instant) - now;
  const found = UNITS.find(([, length]) => Math.abs(span) >= length);
  if (!found) return span > 15_000 ? "in under a minute" : "just now";
  return RELATIVE.format(Math.round(span / found[1]), found[0]);
}

export function moments(timeZone?: string) {
  return new Intl.DateTimeFormat(undefined, {
    dateStyle: "medium",
    timeStyle: "long",
    hourCycle: "h23",
    timeZone,
  });
}

export const MOMENT = moments();
export const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function dollars(amount: number): string {
  const digits = amount > 0 && amount < 1 ? 4 : 2;
  return `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: digits })}`;
}

export function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

export function bytes(size: number): string {
  if (size < 1000) return `${size} B`;
  return size < 1e6 ? `${(size / 1e3).toFixed(1)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

export function sum(numbers: Iterable<number | undefined>): number {
  return [...numbers].reduce<number>((total, each) => total + (each ?? 0), 0);
}

/** `ses_0123abcd…~2` as `ses_0123abcd~2`. */
export function shortId(id: string): string {
  return id.replace(/(?<=_[0-9a-f]{8})[0-9a-f]+/, "");
}

export function words(name: string): string {
  return capitalised(name.replaceAll("_", " "));
}

/** The server's messages begin in lower case. One that begins with a name or a path stays so. */
export function sentence(message: string): string {
  const text = /^[a-z]+[ ,]/.test(message) ? capitalised(message) : message;
  return /[.!?…]$/.test(text) || text.includes("\n") ? text : `${text}.`;
}

function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function spelt(character: string): string {
  return character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");
}

/** Spells out the codes that turn text around. One in a name could show 9001 as 1009. */
export function inOrder(text: string): string {
  return text.replace(/[\u061c\u200f\u202a-\u202e\u2066-\u2069]/g, spelt);
}

/** JSON in which nothing is invisible. */
export function asJson(value: unknown): string {
  return (JSON.stringify(value, null, 2) ?? "null").replace(/(?![\n ])[\p{C}\p{Z}]/gu, spelt);
}

export function download(name: string, content: BlobPart): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
