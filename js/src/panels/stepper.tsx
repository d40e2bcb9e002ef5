interface StepperProps {
  /** What is stepped through, such as "version". */
  noun: string;
  /** Below zero while none is current. */
  index: number;
  count: number;
  /** The shortcuts for back and forward. */
  keys: readonly [string, string];
  /** The last is followed by the first. */
  wraps?: boolean;
  move: (by: 1 | -1) => void;
}

/** Previous, the position and next. */
export function Stepper({ noun, index, count, keys, wraps, move }: StepperProps) {
  const button = (by: 1 | -1) => {
    const label = `${by < 0 ? "Previous" : "Next"} ${noun}`;
    const isAtEnd = !wraps && index === (by < 0 ? 0 : count - 1);
    // A button that is truly disabled would drop the focus, and the arrow keys with it.
    return (
      <button
        type="button"
        class={by < 0 ? "gvp-button" : "gvp-button gvp-next"}
        aria-label={label}
        title={`${label} (${keys[by < 0 ? 0 : 1]})`}
        aria-disabled={isAtEnd}
        onClick={() => isAtEnd || move(by)}
      >
        {by < 0 ? "←" : "→"}
      </button>
    );
  };
  return (
    <div class="gvp-stepper">
      {button(-1)}
      <span role="status">{`${index < 0 ? "–" : index + 1} / ${count}`}</span>
      {button(1)}
    </div>
  );
}
