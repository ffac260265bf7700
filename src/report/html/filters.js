// @ts-check
"use strict";

/**
 * Shows the items that hold every word searched for, and whose data attributes equal each choice.
 * @param {HTMLFormElement} form
 */
function connect(form) {
  const items = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(form.dataset.items ?? "")]);
  /** @type {string[] | undefined} */
  let texts;
  const apply = () => {
    const { text, ...choices } = Object.fromEntries(new FormData(form));
    const words = String(text).toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = Object.entries(choices).filter(([, value]) => value);
    if (words.length) texts ??= items.map((item) => (item.textContent ?? "").toLowerCase());
    items.forEach((item, index) => {
      const fits = chosen.every(([name, value]) => item.dataset[name] === value);
      item.hidden = !(fits && words.every((word) => texts?.[index].includes(word)));
    });
    const shown = items.filter((item) => !item.hidden).length;
    form.querySelector("output")?.replaceChildren(`${shown} of ${items.length}`);
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  apply();
}

function openLinkedFinding() {
  const linked = document.getElementById(location.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
}

document.querySelectorAll("form").forEach(connect);
addEventListener("hashchange", openLinkedFinding);
openLinkedFinding();
