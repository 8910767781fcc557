// The keyboard. One table yields both the shortcuts and their help.

const helpDialog = /** @type {HTMLDialogElement} */ (byId("help"));

/** @type {[key: string, help: string, act: (place: Place) => void][]} */
const shortcuts = [
    ["/", "search; Enter selects the first match", () => searchField.select()],
    ["f", "go to the flame graph; the arrow keys move and Enter zooms", () => byId("flame-scroller").focus()],
    ["p", "go to the flat profile; Up and Down move and Enter selects", () => focusLinkIn("flat")],
    ["c", "go to the parents and children", () => focusLinkIn("entry")],
    ["i", "invert the flame graph", () => byId("invert").click()],
    ["h", "show the flame graph at its full height", () => byId("enlarge").click()],
    ["m", "next metric", place => go({metric: (place.metric + 1) % page.metrics.length})],
    ["t", `next ${page.scopeLabel.toLowerCase()}`, place => go({scope: (place.scope + 1) % page.scopes.length})],
    ["d", "dark or light", toggleTheme],
    ["Escape", "clear the search, or else the zoom", place => go(place.search ? {search: ""} : {zoom: []})],
    ["?", "this help", () => helpDialog.showModal()],
];

/** @param {KeyboardEvent} event */
function isBrowserShortcut(event) {
    return event.ctrlKey || event.metaKey || event.altKey;
}

/** @param {string} id */
function focusLinkIn(id) {
    const part = byId(id);
    const link = part.querySelector(".parents tr:last-child a") || part.querySelector("a:not([tabindex='-1'])");
    if (link instanceof HTMLElement)
        link.focus();
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
    const shortcut = shortcuts.find(([key]) => key === event.key);
    const typing = event.target === searchField;
    if (!shortcut || isBrowserShortcut(event) || helpDialog.open || (typing && event.key !== "Escape"))
        return;
    event.preventDefault();
    if (typing)
        searchField.blur();
    shortcut[2](currentPlace());
}

/**
 * Up and Down move between a table's links, and a click anywhere on a row follows its link.
 * @param {HTMLElement} part
 */
function makeRowsWalkable(part) {
    part.addEventListener("keydown", event => {
        const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
        const links = [...part.querySelectorAll("a")];
        const next = links[links.findIndex(link => link === event.target) + step];
        if (step && next) {
            event.preventDefault();
            next.focus();
        }
    });
    part.addEventListener("click", ({target}) => {
        const row = target instanceof Element && !target.closest("a") && target.closest("tr");
        const link = row && row.querySelector("a");
        if (link && !String(getSelection()))
            link.click();
    });
}

function startKeys() {
    fill(byId("shortcuts"),
        shortcuts.flatMap(([key, help]) => [element("dt", "", element("kbd", "", key)), element("dd", "", help)]));
    byId("show-help").addEventListener("click", () => helpDialog.showModal());
    document.addEventListener("keydown", onShortcut);
    makeRowsWalkable(byId("flat"));
    makeRowsWalkable(byId("entry"));
}
