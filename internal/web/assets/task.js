// A task's page works without this script, which makes it behave like a chat.

import { merge } from "./live.js";

// A part with data-fetch takes its content from another page, once it is in sight: the steps of a fold, or what the mail
// account says of a draft. Its aria-busy is unset until the first try.
async function fetchPart(part) {
  if (part.ariaBusy === "true" || part.closest("details:not([open])")) return;
  part.ariaBusy = "true";
  try {
    const response = await fetch(part.dataset.fetch, { headers: { "Countersign-Refresh": "1" } });
    if (!response.ok || response.redirected) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(part.dataset.part);
    if (!part.isConnected) return;
    for (const link of fresh.querySelectorAll("a[href^='#']")) link.setAttribute("href", part.dataset.fetch + link.getAttribute("href"));
    if (part.dataset.part === "situation") part.replaceChildren(...fresh.children);
    else merge(part, stepsOf(fresh, part));
  } catch {
    // A fold keeps its link, and a mail is checked again before it is sent.
    if (!part.firstElementChild) part.append(Object.assign(document.createElement("p"), { className: "notice plain", textContent: "The mail account could not be checked." }));
  }
  part.ariaBusy = "false";
}

// The details page has only the last steps of a long fold, so such a fold keeps the line that leads to the rest.
function stepsOf(fresh, part) {
  const range = fresh.querySelector("#range");
  const from = new URL(part.dataset.fetch, location.href).searchParams.get("from");
  if (fresh.querySelector(".number")?.textContent === from) range.remove();
  else range.id = `range-${part.parentElement.id}`;
  return fresh;
}

const fetchAll = (selector) => document.querySelectorAll(selector).forEach(fetchPart);
document.addEventListener("toggle", (event) => /** @type {Element} */ (event.target).querySelectorAll(":scope > [data-fetch]").forEach(fetchPart), true);
addEventListener("focus", () => fetchAll("[data-part=situation]"));
fetchAll("[data-fetch]");

// The page opens at the first thing that waits for the owner, or else at its end. It stays at the end as words arrive, but
// never moves otherwise, or while something waits, since a button must not slide under the pointer.
const waiting = () => document.querySelector(".waiting");
const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);
const arrival = /** @type {PerformanceNavigationTiming} */ (performance.getEntriesByType("navigation")[0]);
const opensAtTop = document.querySelector("#problem > *") || arrival?.type !== "navigate";
if (!opensAtTop && waiting() && location.hash !== "#message") waiting().scrollIntoView();
else if (!opensAtTop) toEnd();

let following = false;
let height = 0;
document.addEventListener("refreshing", () => {
  height = document.documentElement.scrollHeight;
  following = !waiting() && scrollY + innerHeight >= height - 80;
});
document.addEventListener("refreshed", () => {
  if (following && waiting()) waiting().scrollIntoView();
  else if (following && document.documentElement.scrollHeight > height) toEnd();
  fetchAll("[data-fetch]:not([aria-busy])");
});

// Enter sends and Shift-Enter breaks the line, except on a touch screen, whose keyboard has only the one key for both.
document.addEventListener("keydown", (event) => {
  const box = /** @type {HTMLTextAreaElement} */ (event.target);
  if (box.id !== "message" || event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
  if (matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  box.form.requestSubmit();
});
