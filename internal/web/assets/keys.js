// Keyboard shortcuts. data-key clicks an element and data-focus-key only focuses it, so no one key approves anything.

function move(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const current = rows.indexOf(document.activeElement.closest("[data-row]"));
  rows[current < 0 ? 0 : current + step]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target.matches("input, textarea, select")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form?.requestSubmit();
    if (key === "Escape") target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const bound = (attribute) => document.querySelector(`[${attribute}="${CSS.escape(key)}"]`);
  const clicked = bound("data-key");
  const focused = bound("data-focus-key") ?? (key === "Enter" && target.matches("div[data-row]") && target.querySelector("textarea"));
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (focused) focused.focus();
  else if (clicked) {
    clicked.click();
    clicked.closest("details")?.querySelector("textarea")?.focus();
  } else return;
  event.preventDefault();
});
