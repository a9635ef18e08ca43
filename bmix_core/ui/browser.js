// What the dashboard needs of the browser and Streamlit does not offer. Installed once per tab.
if (!window.bmixInstalled) {
  window.bmixInstalled = true;

  // One act is at most one step for Back to retrace, however many addresses follow from it. A new
  // page's path and a correction of its query arrive separately, and in either order.
  let hasActed = false;
  for (const kind of ["pointerdown", "click", "keydown", "input"])
    addEventListener(kind, () => (hasActed = true), true);

  // Streamlit drops the query on a page change, and the server then puts it back. That would be
  // two entries in the history, and Back would stop at the one without the settings.
  const pushState = history.pushState.bind(history);
  history.pushState = (state, unused, address) => {
    const next = new URL(address, location.href);
    if (next.pathname !== location.pathname && !next.search) next.search = location.search;
    if (hasActed) pushState(state, unused, next);
    else history.replaceState(state, unused, next);
    hasActed = false;
  };

  // Streamlit's own copy button goes with its table export, which config.toml switches off.
  document.addEventListener("click", ({ target }) => {
    if (!target.matches?.("button.bmix-copy")) return;
    const code = target.closest('[class*="st-key-copyable-"]').querySelector("code");
    getSelection().selectAllChildren(code);
    // Unlike navigator.clipboard, this also works on a server without HTTPS.
    target.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (target.textContent = "Copy"), 2000);
  });
}
