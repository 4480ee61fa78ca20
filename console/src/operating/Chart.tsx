import { toneOf } from "../ui/display";
import { sum, words } from "../ui/format";

export interface Bar {
  label: string;
  values: Record<string, number>;
}

/** The next of 1, 2, 4 and 10 times a power of ten, whose half is as round. */
function ceiling(value: number, least: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, least)));
  return (
    [1, 2, 4, 6, 10].map((step) => step * power).find((top) => top >= Math.max(value, least)) ??
    least
  );
}

/** Stacked bars, one series for each status. */
export function Chart(props: {
  title: string;
  bars: Bar[];
  series: string[];
  format(value: number): string;
  least: number;
}) {
  const { title, bars, series, format } = props;
  const totals = bars.map((bar) => sum(Object.values(bar.values)));
  const top = ceiling(Math.max(...totals), props.least);
  const present = (values: Bar["values"]) => series.filter((name) => values[name]);
  return (
    <figure className="card chart" aria-label={title}>
      <figcaption>
        <h2>{title}</h2>
        <strong>{format(sum(totals))}</strong>
        <ul className="legend">
          {series.length > 1 &&
            series.map((name) => (
              <li key={name} data-tone={toneOf(name)}>
                {words(name)} <b>{format(sum(bars.map((bar) => bar.values[name])))}</b>
              </li>
            ))}
        </ul>
      </figcaption>
      <div className="plot">
        <div className="scale" aria-hidden>
          {[top, top / 2, 0].map((value) => (
            <span key={value}>{format(value)}</span>
          ))}
        </div>
        <ol className="bars">
          {bars.map(({ label, values }, index) => (
            <li key={index}>
              {present(values).map((name) => (
                <i
                  key={name}
                  data-tone={toneOf(name)}
                  data-series={name}
                  style={{ height: `${((values[name] ?? 0) / top) * 100}%` }}
                />
              ))}
              <span className="tip">
                <b>{label}</b>
                {present(values).map((name) => (
                  <span key={name}>
                    {words(name)}: {format(values[name] ?? 0)}
                  </span>
                ))}
                {!totals[index] && "None"}
              </span>
            </li>
          ))}
        </ol>
        <div className="times" aria-hidden>
          {[0, bars.length >> 1, bars.length - 1].map((index) => (
            <span key={index}>{bars[index]?.label}</span>
          ))}
        </div>
      </div>
    </figure>
  );
}
