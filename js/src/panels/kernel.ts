import { KERNEL_GONE } from "../store/requests";
import type { Session } from "../store/types";

const SENTENCES = {
  answering: "",
  busy: "The kernel is busy.",
  silent: "The kernel is busy or gone.",
  gone: KERNEL_GONE,
};

/** Says why the kernel does not answer. It is empty while the kernel does. */
export function kernelTrouble(session: Session): string {
  return SENTENCES[session.kernel.value];
}
