/** A view that is not drawn by then, such as one on a hidden page of a `Stack`, may never be. */
const UNDRAWN_MS = 1000;

/**
 * Controls the still pictures that view/hosts/still.py puts in outputs beside a widget.
 *
 * They stay hidden after the widget is closed or its kernel is gone, until the page is reloaded.
 */
export function stillPicture(widgetId: string): { hide(): void; show(): void } {
  const picture = `[data-graphview-picture="${CSS.escape(widgetId)}"]`;
  const style = document.createElement("style");
  style.textContent = `${picture}, .jp-OutputArea-child:has(> * > ${picture}) { display: none !important }`;
  const hide = () => {
    if (!style.isConnected) document.head.append(style);
  };
  const timer = setTimeout(hide, UNDRAWN_MS);
  return {
    hide,
    show() {
      clearTimeout(timer);
      style.remove();
    },
  };
}
