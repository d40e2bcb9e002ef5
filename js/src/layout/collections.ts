export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** Unlike a spread into `Math.max`, it takes any number of items. */
export function maxOf<T>(items: Iterable<T>, measure: (item: T) => number, least = 0): number {
  let most = least;
  for (const item of items) most = Math.max(most, measure(item));
  return most;
}

/** Forgets what was used longest ago. */
export class RecentMap<V> {
  private readonly entries = new Map<string, V>();

  constructor(private readonly limit: number) {}

  get(key: string): V | undefined {
    const value = this.entries.get(key);
    if (value !== undefined) this.set(key, value);
    return value;
  }

  set(key: string, value: V): void {
    this.entries.delete(key);
    this.entries.set(key, value);
    if (this.entries.size <= this.limit) return;
    // Half at a time, because finding a map's oldest key steps over all the deleted ones.
    for (const oldest of this.entries.keys()) {
      if (this.entries.size <= this.limit / 2) break;
      this.entries.delete(oldest);
    }
  }
}
