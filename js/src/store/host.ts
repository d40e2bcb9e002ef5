import type { ReplyMessage, RequestMessage, Traits } from "../wire";

/** The traits that the browser may write. */
export type SharedName =
  | "_color"
  | "_watch_step"
  | "_trace"
  | "_editing"
  | "_bookmark"
  | "selection"
  | "expanded"
  | "insets"
  | "height"
  | "direction"
  | "plumbing"
  | "step"
  | "version";

/** An exported page, which has no kernel. */
export interface ExportedPage {
  /** Some levels were left out of it. */
  readonly partial: boolean;
  /** The page itself, in its current state. */
  html(): string;
}

/** What a notebook knows of the kernel behind a widget. */
export interface Connection {
  /** Messages from the kernel were dropped before the session began. */
  readonly missedMessages: boolean;
  reachability(): "connected" | "gone" | "unknown";
  /** Asks the kernel whether it still has the widget. `reachability` then shows the answer. */
  verify(): Promise<void>;
}

/** Where a session's state lives: a notebook's widget model, or a plain object. */
export interface Host {
  readonly page?: ExportedPage;
  readonly kernel?: Connection;
  get<K extends keyof Traits>(name: K): Traits[K];
  set<K extends SharedName>(name: K, value: Traits[K]): void;
  send(message: RequestMessage): void;
  /** Calls back after any trait changes, and for each reply. Returns a function that stops it. */
  listen(onChange: () => void, onReply: (reply: ReplyMessage) => void): () => void;
}
