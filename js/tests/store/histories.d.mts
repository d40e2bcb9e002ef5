/** For each model and revision: its packed snapshot, and the packed delta that leads to it. */
export function kernelHistories(): { snapshot: string; delta: string }[][];
