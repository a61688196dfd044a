const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n: number) => whole.format(n);

export const counted = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const rate = (perSecond: number | undefined) => (perSecond === undefined ? "–" : `${short.format(perSecond < 100 ? Math.round(perSecond * 10) / 10 : perSecond)}/s`);

export function bytes(n: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${(n / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** timestamp makes an ISO 8601 time in UTC easier to read. */
export const timestamp = (iso: string) => iso.replace("T", " ").replace("Z", "");

/** ago says how far one time in milliseconds is behind another. */
export function ago(then: number, now: number): string {
  const seconds = Math.abs(now - then) / 1000;
  const units: [string, number][] = [["d", 86400], ["h", 3600], ["min", 60]];
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${count(Math.round(seconds / size))} ${unit} ${then > now ? "ahead" : "ago"}`;
}
