import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface MenuItem {
  readonly label: string;
  readonly run: () => void;
  /** A key, or a short remark. */
  readonly hint?: string;
  /** Makes it a checkbox, or one of its group's choices. */
  readonly checked?: boolean;
  readonly disabled?: boolean;
  /** For an action that is often repeated. */
  readonly staysOpen?: boolean;
}

export interface MenuGroup {
  readonly label: string;
  readonly items: readonly MenuItem[];
  /** Exactly one item is checked. */
  readonly choice?: boolean;
  /** The items share one line, after the group's label. */
  readonly inline?: boolean;
}

interface MenuProps {
  label: string;
  face: ComponentChildren;
  /** Called only while the menu is open. */
  groups: () => readonly MenuGroup[];
  footer?: ComponentChildren;
  buttonClass?: string;
}

/** The index that a navigation key leads to in a list that wraps around, if it is such a key. */
export function stepIndex(key: string, index: number, count: number): number | undefined {
  if (key === "ArrowDown" || key === "ArrowRight") return (index + 1) % count;
  if (key === "ArrowUp" || key === "ArrowLeft") return (Math.max(index, 0) + count - 1) % count;
  if (key === "Home") return 0;
  if (key === "End") return count - 1;
  return undefined;
}

export function Menu({ label, face, groups, footer, buttonClass = "gvp-button" }: MenuProps) {
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const menu = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (open) menu.current?.querySelector("button")?.focus({ preventScroll: true });
  }, [open]);

  const close = () => {
    setOpen(false);
    button.current?.focus({ preventScroll: true });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const items = [...(menu.current?.querySelectorAll("button") ?? [])];
    const next = stepIndex(
      event.key,
      items.indexOf(event.target as HTMLButtonElement),
      items.length,
    );
    if (next !== undefined) items[next]?.focus();
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  const onFocusOut = (event: FocusEvent) => {
    if (!menu.current?.contains(event.relatedTarget as Node | null)) setOpen(false);
  };
  const choose = (item: MenuItem) => {
    if (item.disabled) return;
    if (!item.staysOpen) close();
    item.run();
  };
  // Focus stays in the menu during a press, or losing it would close the menu before the click.
  const keepFocus = (event: MouseEvent) => open && event.preventDefault();

  return (
    <div class="gvp-menu" onMouseDownCapture={keepFocus}>
      <button
        ref={button}
        type="button"
        class={buttonClass}
        aria-label={label}
        title={label}
        aria-haspopup="menu"
        aria-expanded={open}
        onClick={() => (open ? close() : setOpen(true))}
        onKeyDown={(event) => {
          if (event.key !== "ArrowDown") return;
          event.preventDefault();
          setOpen(true);
        }}
      >
        {face}
      </button>
      {open && (
        <div class="gvp-popup" tabIndex={-1}>
          <div
            ref={menu}
            role="menu"
            aria-label={label}
            onKeyDown={onKeyDown}
            onFocusOut={onFocusOut}
          >
            {groups().map((group) => (
              <Group key={group.label} group={group} choose={choose} />
            ))}
          </div>
          {footer}
        </div>
      )}
    </div>
  );
}

function Group({ group, choose }: { group: MenuGroup; choose: (item: MenuItem) => void }) {
  const checkable = group.choice ? "menuitemradio" : "menuitemcheckbox";
  return (
    <fieldset aria-label={group.label} class={group.inline ? "gvp-group gvp-inline" : "gvp-group"}>
      {group.inline && <span aria-hidden="true">{group.label}</span>}
      {group.items.map((item) => (
        <button
          type="button"
          tabIndex={-1}
          {...(item.checked === undefined
            ? { role: "menuitem" }
            : { role: checkable, "aria-checked": item.checked })}
          aria-disabled={item.disabled}
          aria-label={item.label}
          title={group.inline ? item.label : undefined}
          onClick={() => choose(item)}
        >
          {!group.inline && <span class="gvp-clip">{item.label}</span>}
          <span class="gvp-hint">{item.hint}</span>
        </button>
      ))}
    </fieldset>
  );
}
